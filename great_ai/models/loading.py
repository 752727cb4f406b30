"""Turning each `use_model` into one version, and that version into an object."""

import itertools
import logging
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from great_ai.errors import GreatAIError
from great_ai.large_file.names import LATEST
from great_ai.large_file.repository import Repository
from great_ai.models import provenance

logger = logging.getLogger("great_ai")

VersionResolver = Callable[[str, int | str], int]


class ModelLoadError(GreatAIError):
    """A stored model could not be turned into an object."""


@dataclass(eq=False)
class ModelRequest:
    """What one `use_model` asks for."""

    key: str
    version: int | str
    loader: Callable[[Path], Any] | None
    is_attached: bool = False
    """Whether it decorates a wrapped function, and not a helper that any of them may call."""

    @property
    def follows_alias(self) -> bool:
        version = self.version
        return isinstance(version, str) and version != LATEST and not version.isdecimal()


@dataclass(eq=False)
class LoadedModel:
    key: str
    version: int
    value: Any


_generations = itertools.count()
_loading = threading.RLock()
_in_memory: WeakValueDictionary[tuple[Any, ...], LoadedModel] = WeakValueDictionary()


class ModelSet:
    """One version for each request, fixed from when it is first needed.

    A call keeps the set that it began with, and moving an alias makes a new set. So a call
    never sees two versions, and `generation` in a cache key stands for all of them.
    """

    def __init__(self, repository: Repository, resolve: VersionResolver | None = None) -> None:
        self.repository = repository
        self.generation = next(_generations)
        self._resolve = resolve or repository.resolve
        self._versions: WeakKeyDictionary[ModelRequest, int] = WeakKeyDictionary()
        self._loaded: WeakKeyDictionary[ModelRequest, LoadedModel] = WeakKeyDictionary()

    def version_of(self, request: ModelRequest) -> int:
        if (version := self._versions.get(request)) is None:
            version = self._resolve(request.key, request.version)
            version = self._versions.setdefault(request, version)
        return version

    def get(self, request: ModelRequest) -> LoadedModel:
        if (model := self._loaded.get(request)) is None:
            model = self._loaded[request] = self._load(request, self.version_of(request))
        return model

    def has_loaded(self, request: ModelRequest) -> bool:
        return request in self._loaded

    def in_use(self) -> dict[ModelRequest, int]:
        requests = (reference() for reference in self._versions.keyrefs())
        return {request: self._versions[request] for request in requests if request}

    def with_versions(self, versions: Mapping[str, int | str]) -> "ModelSet":
        """A set in which the given keys have other versions."""
        numbers = {key: self.repository.resolve(key, version) for key, version in versions.items()}
        other = self._without(lambda request: request.key in numbers)
        other._resolve = lambda key, v: numbers[key] if key in numbers else self._resolve(key, v)
        return other

    def with_moved(self, request: ModelRequest, version: int) -> "ModelSet":
        """A set in which an alias stands for another version, which is loaded before it returns."""
        moved = [r for r in self.in_use() if (r.key, r.version) == (request.key, request.version)]
        other = self._without(moved.__contains__)
        for each in moved:
            other._versions[each] = version
            other.get(each)
        return other

    def _without(self, is_left_out: Callable[[ModelRequest], bool]) -> "ModelSet":
        other = ModelSet(self.repository, self._resolve)
        for request, version in self.in_use().items():
            if not is_left_out(request):
                other._versions[request] = version
                if request in self._loaded:
                    other._loaded[request] = self._loaded[request]
        return other

    def _load(self, request: ModelRequest, version: int) -> LoadedModel:
        key = request.key
        identity = (self.repository.location, key, version, request.loader)
        with _loading:
            if (model := _in_memory.get(identity)) is None:
                path = self.repository.fetch(key, version)
                if changed := provenance.differences(self.repository.metadata(key, version)):
                    logger.warning(
                        "The model %s:%d was saved with %s.", key, version, ", ".join(changed)
                    )
                value = (request.loader or _default_loader(f"{key}:{version}"))(path)
                model = _in_memory[identity] = LoadedModel(key, version, value)
            return model


def _default_loader(name: str) -> Callable[[Path], Any]:
    def load(path: Path) -> Any:
        import dill

        if path.is_dir():
            return path
        try:
            with path.open("rb") as file:
                # Text can pass for the oldest pickle protocols, which nothing writes any more.
                if file.peek(1)[:1] != b"\x80":
                    raise ValueError("it is not a pickle")
                return dill.load(file)
        except Exception as error:
            raise ModelLoadError(
                f"The model {name} could not be loaded with dill ({type(error).__name__}: {error})."
                " For a file in another format, give use_model a loader=, which takes its path."
            ) from error

    return load


def semantic_version(base: str, models: Iterable[tuple[str, int]]) -> str:
    """The service's version, with its models as SemVer's build metadata."""
    names = [f"{re.sub('[^0-9A-Za-z-]', '-', key)}-v{number}" for key, number in sorted({*models})]
    return base + ("." if "+" in base else "+") + ".".join(names) if names else base
