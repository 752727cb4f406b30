"""The models of a process: every request for one, and the set that new calls get."""

import logging
import threading
from collections.abc import Mapping
from typing import Any
from weakref import WeakSet

from great_ai.large_file.repository import Repository
from great_ai.models.loading import ModelSource
from great_ai.models.requests import ModelRequest, Wanted
from great_ai.models.sets import ModelSet, VersionResolver
from great_ai.utilities import inheritance

logger = logging.getLogger("great_ai")

RESOLVER = "version resolver"


class LiveModels:
    def __init__(self) -> None:
        self.stand_ins: Mapping[str, Any] = inheritance.inherited("stand-in models") or {}
        # A worker process takes its versions as the process that started it says.
        self._resolver: VersionResolver = inheritance.inherited(RESOLVER) or ModelSource.resolve
        self._lock = threading.RLock()
        self._requests: WeakSet[ModelRequest] = WeakSet()
        self._models: ModelSet | None = None
        self._repository: Repository | None = None
        self._location = ""
        self._complaints: dict[Wanted, str] = {}

    def with_stand_ins(self, stand_ins: Mapping[str, Any]) -> "LiveModels":
        """The same requests, with nothing loaded, and the given objects for stored models."""
        other = LiveModels()
        other.stand_ins = dict(stand_ins)
        other._lock = self._lock
        other._requests = self._requests
        return other

    def declare(self, request: ModelRequest) -> None:
        with self._lock:
            self._requests.add(request)

    def helpers(self) -> list[ModelRequest]:
        with self._lock:
            return [request for request in self._requests if not request.is_attached]

    def current(self, repository: Repository) -> ModelSet:
        if repository is not self._repository:
            with self._lock:
                # Configuring the same store again keeps what has been chosen and loaded.
                if self._models is None or repository.location != self._location:
                    source = ModelSource(repository, self.stand_ins)
                    self._models = ModelSet(source, self._resolver, self.helpers)
                self._location = repository.location
                self._repository = repository
        assert self._models is not None
        return self._models

    def follow_aliases(self) -> None:
        """Load what each alias now points at, then let new calls have it."""
        if self._models is None:
            return
        requests = [request for request in self._models.in_use() if request.follows_alias]
        for alias in dict.fromkeys(request.wanted for request in requests):
            self._follow(alias)

    def _follow(self, alias: Wanted) -> None:
        models = self._models
        assert models is not None
        key, name = alias
        served = {number for each, number in models.in_use().items() if each.wanted == alias}
        try:
            version = models.source.resolve(key, name)
            if served - {version}:
                moved = models.with_moved(alias, version)
                with self._lock:
                    if self._models is models:
                        self._models = moved
                logger.info("Now serving %s:%d as %r.", key, version, name)
            self._complaints.pop(alias, None)
        except Exception as error:
            complaint = (
                f"Still serving {key}:{min(served, default='')}, because its alias {name!r} "
                f"cannot be followed: {type(error).__name__}: {error}"
            )
            if self._complaints.get(alias) != complaint:
                logger.error("%s", complaint)
            self._complaints[alias] = complaint

    @property
    def complaints(self) -> list[str]:
        """Why aliases are not being followed."""
        return list(self._complaints.values())
