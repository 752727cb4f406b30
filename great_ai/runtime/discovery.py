"""Which back ends a process uses, and why."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from great_ai.home import migration_marker
from great_ai.large_file import LargeFileBase, LargeFileLocal, LargeFileMongo, LargeFileS3
from great_ai.tracing.driver import TracingDatabaseDriver
from great_ai.tracing.mongo import MongoDbDriver
from great_ai.tracing.sqlite.collection import SqliteDriver
from great_ai.tracing.tiny_db import ParallelTinyDbDriver

T = TypeVar("T")
DriverFactory = Callable[[], TracingDatabaseDriver]

_MONGO_FILES = ("mongo.ini", "mongodb.ini", "mongo_db.ini", "mongo-db.ini")
_FILES: dict[Any, tuple[str, ...]] = {
    LargeFileS3: ("s3.ini", "b2.ini"),
    LargeFileMongo: _MONGO_FILES,
    MongoDbDriver: _MONGO_FILES,
}
_found: dict[Any, tuple[Path, object]] = {}


class Choice(NamedTuple, Generic[T]):
    backend: T
    reason: str


def read_credential_files() -> None:
    """Give each back end that has no credentials those in the working directory, if any."""
    for backend, names in _FILES.items():
        if _file_of(backend):
            backend._credentials = None
        path = next((Path(name).absolute() for name in names if Path(name).is_file()), None)
        if path and backend._credentials is None:
            backend.configure_credentials_from_file(path)
            _found[backend] = path, backend._credentials


def choose_driver(passed: DriverFactory | None) -> Choice[DriverFactory]:
    if choice := _configured(passed, MongoDbDriver):
        return choice
    old_file = Path(ParallelTinyDbDriver.path_to_db)
    if old_file.is_file() and not migration_marker("traces").exists():
        return Choice(ParallelTinyDbDriver, f"{old_file.name} exists; see `great-ai migrate`")
    return Choice(SqliteDriver, "the default")


def choose_large_file(passed: type[LargeFileBase] | None) -> Choice[type[LargeFileBase]]:
    return _configured(passed, LargeFileS3, LargeFileMongo) or Choice(LargeFileLocal, "the default")


def _configured(passed: Any, *candidates: Any) -> Choice[Any] | None:
    if passed is not None:
        return Choice(passed, "passed to configure()")
    usable = [backend for backend in candidates if backend._credentials is not None]
    if not usable:
        return None
    backend = min(usable, key=lambda each: _file_of(each) is not None)
    path = _file_of(backend)
    return Choice(backend, f"from {path.name}" if path else "given credentials")


def _file_of(backend: Any) -> Path | None:
    path, credentials = _found.get(backend, (None, None))
    return path if backend._credentials is credentials else None
