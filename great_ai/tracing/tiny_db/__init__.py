"""The store that is one readable JSON file. tinydb is imported when a driver is made."""

from pathlib import Path

from great_ai.home import OLD_TRACES
from great_ai.tracing.driver import CollectionDriver


class ParallelTinyDbDriver(CollectionDriver):
    """Traces in one JSON file, which the processes of one machine can share.

    Every call reads the whole file, and every change rewrites it, so it suits a few thousand
    traces. It opens the file that 0.1.11 wrote.

    Args:
        path_to_db: The file; by default the class attribute of this name.
    """

    path_to_db: str | Path = OLD_TRACES

    def __init__(self, path_to_db: str | Path | None = None) -> None:
        from great_ai.tracing.tiny_db.collection import TinyDbCollection

        self.path_to_db = Path(path_to_db or self.path_to_db).expanduser().resolve()
        self._collection = TinyDbCollection(self.path_to_db)
