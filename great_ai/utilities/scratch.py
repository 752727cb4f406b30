"""Temporary folders that a later process can tell from those that a killed one has left."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch_folder(parent: Path, prefix: str = "") -> Iterator[Path]:
    """An empty folder, locked for as long as it is in use."""
    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    folder = parent / f"{prefix}{uuid.uuid4().hex}"
    try:
        with FileLock(f"{folder}.lock", thread_local=False):
            folder.mkdir()
            yield folder
    finally:
        _remove(folder)


def remove_abandoned(parent: Path, prefix: str = "") -> None:
    from filelock import FileLock

    for folder in parent.glob(f"{prefix}*"):
        with suppress(OSError):  # it is in use, or is another user's
            if folder.is_dir():
                with FileLock(f"{folder}.lock", timeout=0):
                    pass
                _remove(folder)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):
        Path(f"{folder}.lock").unlink()
