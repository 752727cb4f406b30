"""Connections, transactions and checkpoints."""

import logging
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from great_ai.errors import StorageError

logger = logging.getLogger("great_ai")

_LOG_LIMIT_BYTES = 16 * 2**20
_COMMITS_BETWEEN_LOOKS = 32
_BUSY_SECONDS = 5.0

_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_registry_lock = threading.Lock()
_held_for_fork: list["Database"] = []


class Database:
    """A file in write-ahead mode, with one writing connection in each process.

    Args:
        path: The file, which is made on first use.
        migrations: For each version from 1, the statements that lead to it from the one before.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]]) -> None:
        self._path = path
        self._migrations = migrations
        self._lock = threading.RLock()
        self._writer: sqlite3.Connection | None = None
        self._commits = 0
        self._log = Path(f"{path}-wal")
        self._checkpointer: threading.Thread | None = None
        with _registry_lock:
            _databases.add(self)

    def close(self) -> None:
        """Let go of the file until the next use."""
        with self._lock:
            if self._writer is not None:
                self._writer.close()
                self._writer = None

    __del__ = close

    def exists(self) -> bool:
        return self._writer is not None or self._path.exists()

    def write(self, statement: str, parameters: Sequence[Any] = ()) -> int:
        """Run one statement and count the rows it changed. It commits, unless in a transaction."""
        try:
            with self._lock:
                writer = self._open()
                changed = writer.execute(statement, parameters).rowcount
                if not writer.in_transaction:
                    self._after_commit()
                return changed
        except (sqlite3.Error, OSError) as error:
            raise self._fault(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            self.write("BEGIN IMMEDIATE")
            try:
                yield
                self._commits = 0  # a transaction may be large, so the log is looked at after it
                self.write("COMMIT")
            except BaseException:
                with suppress(sqlite3.Error):
                    self._open().rollback()
                raise

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A connection of the caller's own, so that a long read holds nobody up."""
        try:
            if self._writer is None:
                with self._lock:
                    self._open()
            with closing(self._connect()) as connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise self._fault(error) from error

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )

    def _open(self) -> sqlite3.Connection:
        if self._writer is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            connection = self._connect()
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
            self._writer = connection
        return self._writer

    def _prepare(self, connection: sqlite3.Connection) -> None:
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:  # the switch does not wait for other processes, as statements do
            try:
                connection.execute("PRAGMA journal_mode = WAL").fetchall()
                break
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        connection.executescript(
            f"""PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;
            PRAGMA journal_size_limit = {_LOG_LIMIT_BYTES};"""
        )
        if self._version_of(connection) < len(self._migrations):
            self._migrate(connection)

    def _version_of(self, connection: sqlite3.Connection) -> int:
        [(found,)] = connection.execute("PRAGMA user_version")
        if found > len(self._migrations):
            raise StorageError(f"{self._path} has the newer format {found}. Upgrade great-ai.")
        return int(found)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        """One transaction does it all, so a kill leaves the file at the version that it had."""
        connection.execute("BEGIN IMMEDIATE")
        # Another process may have migrated the file while this one waited for the lock.
        found = self._version_of(connection)
        for statements in self._migrations[found:]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
        connection.execute("COMMIT")
        if 0 < found < len(self._migrations):
            logger.warning("Upgraded %s. Earlier releases can no longer open it.", self._path)

    def _after_commit(self) -> None:
        self._commits += 1
        if self._commits % _COMMITS_BETWEEN_LOOKS != 1:
            return
        with suppress(OSError, RuntimeError):  # the commit stands; the next look tries again
            is_due = self._log.stat().st_size > _LOG_LIMIT_BYTES
            if is_due and not (self._checkpointer and self._checkpointer.is_alive()):
                self._checkpointer = threading.Thread(target=self._checkpoint, daemon=True)
                self._checkpointer.start()

    def _checkpoint(self) -> None:
        with suppress(sqlite3.Error, OSError):
            # Most of a checkpoint's time is spent flushing the log, which writers need not wait
            # for. SQLite keeps no lock on this file, so closing it here releases none.
            with self._log.open("r+b") as log:
                os.fsync(log.fileno())
            # Builds before 3.51.3 can corrupt a file when one connection writes while another
            # checkpoints, so automatic checkpoints are off, and ours hold the write lock.
            with self._lock:
                if (writer := self._writer) is not None:
                    writer.execute("BEGIN IMMEDIATE")
                    try:
                        with closing(self._connect()) as other:
                            other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                    finally:
                        writer.rollback()

    def _fault(self, error: Exception) -> StorageError:
        return StorageError(f"Cannot use the trace store {self._path}: {error}.")


def _close_before_fork() -> None:
    # A child inherits SQLite's belief that it holds an open connection's locks, but not the locks.
    # Its writes would be lost as soon as the parent closed the file.
    _registry_lock.acquire()
    _held_for_fork[:] = _databases
    for database in _held_for_fork:
        database._lock.acquire()
        database.close()


def _release_after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop()._lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_fork,
        after_in_parent=_release_after_fork,
        after_in_child=_release_after_fork,
    )
