"""A small real file system that the soak may fill. It needs Linux, but not root."""

import errno
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_HAS_OWN_MOUNTS = "SOAK_HAS_OWN_MOUNTS"
_LEFT_TO_WRITE_BYTES = 64 * 2**20


class Period(NamedTuple):
    """In seconds of `time.monotonic`."""

    began: float
    ended: float


def enter_own_mount_namespace() -> None:
    """Run this program again in a namespace, whose mounts vanish with it however it ends."""
    if _HAS_OWN_MOUNTS not in os.environ:
        command = ["unshare", "--user", "--map-root-user", "--mount", sys.executable]
        os.execvpe("unshare", command + sys.orig_argv[1:], {**os.environ, _HAS_OWN_MOUNTS: "1"})


class Disk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.full_periods: list[Period] = []
        self._filler = folder / "filler"

    @contextmanager
    def full(self) -> Iterator[None]:
        """Take every free byte for a while."""
        began = time.monotonic()
        try:
            _write_until_full(self._filler)
            yield
        finally:
            self._filler.unlink(missing_ok=True)
            self.full_periods.append(Period(began, time.monotonic()))

    def release(self, size: int) -> None:
        """Give back some bytes of a full disk."""
        os.truncate(self._filler, self._filler.stat().st_size - size)


@contextmanager
def small_disk(folder: Path, megabytes: int) -> Iterator[Disk]:
    folder.mkdir(parents=True)
    size = f"size={megabytes}m"
    subprocess.run(["mount", "-t", "tmpfs", "-o", size, "soak", folder], check=True)
    try:
        yield Disk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _write_until_full(path: Path) -> None:
    block = bytes(2**20)
    with path.open("wb", buffering=0) as file:
        # Allocating is much quicker than writing, but fails whole if another writer takes a byte.
        most = shutil.disk_usage(path.parent).free - _LEFT_TO_WRITE_BYTES
        if most > 0:
            os.posix_fallocate(file.fileno(), 0, most)
            file.seek(most)
        try:
            while True:
                file.write(block)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
