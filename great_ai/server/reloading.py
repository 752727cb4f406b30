"""Noticing that the files which a worker was made from have changed."""

import os
import time
from collections.abc import Iterable


class Watcher:
    def __init__(self) -> None:
        self._stamps: dict[str, tuple[float, int] | None] = {}

    def watch(self, files: Iterable[str], read_after: float) -> None:
        """Add files that a worker has read. One that changed as it started counts as changed."""
        for file in set(files) - self._stamps.keys():
            stamp = _stamp(file)
            self._stamps[file] = None if stamp and read_after < stamp[0] <= time.time() else stamp

    def forget(self, file: str) -> None:
        self._stamps.pop(file, None)

    def changed(self) -> list[str]:
        """The files that changed since the last call."""
        before, self._stamps = self._stamps, {file: _stamp(file) for file in self._stamps}
        return [file for file, stamp in self._stamps.items() if stamp != before[file]]


def _stamp(file: str) -> tuple[float, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return status.st_mtime, status.st_size
