"""A database's write-ahead log, as a file.

SQLite keeps no lock on this file, so opening and closing it here releases none.
"""

import os
from pathlib import Path

_HEADER_BYTES = 32


class Log:
    def __init__(self, database: Path) -> None:
        self._path = Path(f"{database}-wal")

    def size(self) -> int:
        try:
            return self._path.stat().st_size
        except OSError:  # the next statement reports a folder that cannot be used
            return 0

    def header(self) -> bytes:
        """It changes each time that the log begins again."""
        with self._path.open("rb") as file:
            return file.read(_HEADER_BYTES)

    def flush(self) -> None:
        with self._path.open("r+b") as file:
            os.fsync(file.fileno())
