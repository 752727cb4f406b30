"""A SQLite file's room on its disk: keeping some free, and giving back what deleting frees."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from great_ai.errors import StorageError
from great_ai.tracing.sqlite.database import Database
from great_ai.tracing.usage import Usage, disk_of

# Deleting also writes to the log, so a file that took the disk's last byte could never shrink.
_RESERVE_BYTES = 4 * 2**20
_BYTES_BETWEEN_LOOKS = 2**20
_COMMIT_BYTES = 2**15
_SMALL_LOG_BYTES = 2**16
_ROOM_TO_OVERWRITE_BYTES = 64 * 2**20
_PAGES_A_STEP = 512
_SPARSE_SHARE = 0.25
_INCREMENTAL = 2


class _Pages(NamedTuple):
    used_bytes: int
    unused_bytes: int
    can_be_given_back: bool


class Space:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unchecked_bytes = _BYTES_BETWEEN_LOOKS

    def require(self, size: int) -> None:
        """Raise `StorageError` if adding so many bytes would leave the disk nearly full."""
        # Each commit also rewrites a page of every table and index.
        self._unchecked_bytes += size + _COMMIT_BYTES
        if self._unchecked_bytes < _BYTES_BETWEEN_LOOKS:
            return
        if not self._has_room(size) and self._database.log.size() > _SMALL_LOG_BYTES:
            self._database.empty_log()
        if not self._has_room(size):
            raise StorageError(
                f"The disk of {self._database.path} is full. Make room, prune old traces, or "
                "configure a Retention."
            )
        self._unchecked_bytes = 0

    @contextmanager
    def freeing(self) -> Iterator[None]:
        """Around a deletion, so that the rows leave no copy behind and the file shrinks."""
        # Overwriting freed pages writes as much log as it frees. Shrinking removes them too.
        is_tight = self._free_bytes() < _ROOM_TO_OVERWRITE_BYTES
        self._database.run(f"PRAGMA secure_delete = {'FAST' if is_tight else 'ON'}")
        yield
        with suppress(StorageError):  # the deletion stands, and the next one tries again
            if is_tight:
                self._database.empty_log()
            self._give_back()

    def rewrite_if_sparse(self) -> None:
        """A file that release 1.0.0 made needs one rewrite before it can shrink in steps."""
        pages = self._pages()
        is_sparse = pages.unused_bytes > _SPARSE_SHARE * (pages.used_bytes + pages.unused_bytes)
        # The rewrite makes a temporary copy, and then passes that through the log.
        fits = self._free_bytes() > 2 * pages.used_bytes + _RESERVE_BYTES
        if is_sparse and fits and not pages.can_be_given_back:
            self._database.rewrite()

    def usage(self) -> Usage:
        path = self._database.path
        if not path.exists():
            return Usage(0, 0, disk_of(path))
        file_bytes = path.stat().st_size + self._database.log.size()
        return Usage(file_bytes, self._pages().used_bytes, disk_of(path))

    def _give_back(self) -> None:
        while True:
            self._database.run(f"PRAGMA incremental_vacuum({_PAGES_A_STEP})")
            self._database.empty_log()
            pages = self._pages()
            if not (pages.can_be_given_back and pages.unused_bytes):
                return

    def _pages(self) -> _Pages:
        with self._database.reading() as connection:
            [(count, unused, size, mode)] = connection.execute(
                """SELECT * FROM
                pragma_page_count, pragma_freelist_count, pragma_page_size, pragma_auto_vacuum"""
            )
        return _Pages((count - unused) * size, unused * size, mode == _INCREMENTAL)

    def _has_room(self, size: int) -> bool:
        # New rows are written to the log first, and the whole log is then copied into the file.
        return self._free_bytes() > _RESERVE_BYTES + self._database.log.size() + 2 * size

    def _free_bytes(self) -> int:
        with self._database.faults():
            return disk_of(self._database.path).free_bytes
