"""Where traces wait, on disk, while their store is slow or down."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

from great_ai.errors import StorageError
from great_ai.tracing.documents import Record, parse
from great_ai.tracing.sqlite.database import Database

_VERSION = 1
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS waiting (trace_id TEXT NOT NULL UNIQUE, document BLOB NOT NULL)",
)
MAX_BYTES = 2**30
_DELIVERY_RECORDS = 500
_DELIVERY_BYTES = 8 * 2**20


class Spool:
    """The waiting traces of one store, shared by the processes of a machine."""

    def __init__(self, folder: Path, destination: str, max_bytes: int = MAX_BYTES) -> None:
        # Traces that were meant for one store must never arrive in another.
        self._path = folder / f"{sha256(destination.encode()).hexdigest()[:16]}.sqlite"
        self._database = Database(self._path, _SCHEMA, _VERSION)
        self._max_bytes = max_bytes

    def add(self, records: Sequence[Record]) -> None:
        with self._database.transaction():
            for record in records:
                added = self._database.write(
                    """INSERT OR REPLACE INTO waiting SELECT ?, ?
                    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
                    WHERE (page_count - freelist_count) * page_size < ?""",
                    [record.document["trace_id"], record.json, self._max_bytes],
                )
                if not added:
                    raise StorageError(f"The spool {self._path} is full.")

    def discard(self, trace_ids: Sequence[str]) -> None:
        if self._database.exists():
            with self._database.transaction():
                for trace_id in trace_ids:
                    self._database.write("DELETE FROM waiting WHERE trace_id = ?", [trace_id])

    def __len__(self) -> int:
        if not self._database.exists():
            return 0
        with self._database.reading() as connection:
            return int(connection.execute("SELECT count(*) FROM waiting").fetchone()[0])

    def deliver_oldest(self, insert: Callable[[Sequence[Record]], None]) -> bool:
        """Hand the oldest traces over, then forget them. Says whether there were any."""
        from filelock import FileLock

        if not self._database.exists():
            return False
        records: list[Record] = []
        size = 0
        with FileLock(self._path.with_suffix(".lock")):
            with self._database.reading() as connection:
                for (json,) in connection.execute("SELECT document FROM waiting ORDER BY rowid"):
                    records.append(Record(parse(json), json))
                    size += len(json)
                    if len(records) == _DELIVERY_RECORDS or size > _DELIVERY_BYTES:
                        break
            if records:
                insert(records)
                self.discard([record.document["trace_id"] for record in records])
        return bool(records)
