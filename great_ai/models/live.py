"""The models of this process: every request for one, and the set that new calls get."""

import logging
import threading
from collections.abc import Iterable
from weakref import WeakSet

from great_ai.large_file.repository import Repository
from great_ai.models.loading import ModelRequest, ModelSet, VersionResolver

logger = logging.getLogger("great_ai")


class LiveModels:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._requests: WeakSet[ModelRequest] = WeakSet()
        self._models: ModelSet | None = None
        self._repository: Repository | None = None
        self._location = ""
        self._complaints: dict[tuple[str, int | str], str] = {}
        self.resolver: VersionResolver | None = None
        """Set where several processes must agree on what "latest" is."""

    def declare(self, request: ModelRequest) -> None:
        with self._lock:
            self._requests.add(request)

    def requests_of(self, attached: Iterable[ModelRequest]) -> list[ModelRequest]:
        """A function's own requests, and those of helpers."""
        with self._lock:
            shared = [request for request in self._requests if not request.is_attached]
        return sorted({*attached, *shared}, key=lambda request: request.key)

    def current(self, repository: Repository) -> ModelSet:
        if repository is not self._repository:
            with self._lock:
                if self._models is None or repository.location != self._location:
                    self._models = ModelSet(repository, self.resolver)
                self._location, self._repository = repository.location, repository
        assert self._models is not None
        return self._models

    def follow_aliases(self) -> None:
        """Load what each alias now points at, then let new calls have it."""
        for request in self._models.in_use() if self._models else ():
            if request.follows_alias:
                self._follow(request)

    def _follow(self, request: ModelRequest) -> None:
        models, alias = self._models, (request.key, request.version)
        assert models is not None
        try:
            version = models.repository.resolve(*alias)
            if version != models.version_of(request):
                moved = models.with_moved(request, version)
                with self._lock:
                    if self._models is models:
                        self._models = moved
                logger.info("Now serving %s:%d as %r.", request.key, version, request.version)
            self._complaints.pop(alias, None)
        except Exception as error:
            complaint = (
                f"Still serving {request.key}:{models.version_of(request)}, because its alias "
                f"{request.version!r} cannot be followed: {type(error).__name__}: {error}"
            )
            if self._complaints.get(alias) != complaint:
                logger.error("%s", complaint)
            self._complaints[alias] = complaint

    @property
    def complaints(self) -> list[str]:
        """Why aliases are not being followed."""
        return list(self._complaints.values())


live_models = LiveModels()
