"""A pytest plugin: `small_disk(megabytes)` mounts a real file system of that size."""

import shutil
import subprocess

import pytest


class SmallDisk:
    def __init__(self, path):
        self.path = path

    @property
    def free_mb(self):
        return shutil.disk_usage(self.path).free / 1e6

    def fill(self, *, leaving_mb=0):
        """Take the free space, as another program would."""
        size = shutil.disk_usage(self.path).free - int(leaving_mb * 1e6)
        with (self.path / "filler").open("ab", buffering=0) as filler:
            filler.write(bytes(size))

    def make_room(self):
        (self.path / "filler").unlink()


@pytest.fixture
def small_disk(tmp_path_factory):
    mounted = []

    def mount(megabytes):
        path = tmp_path_factory.mktemp("disk")
        command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes * 10**6}", "tmpfs", path]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip(
                "mounting needs root; run the tests under `unshare --map-root-user --mount`"
            )
        mounted.append(path)
        return SmallDisk(path)

    yield mount
    for path in mounted:
        subprocess.run(["umount", "--lazy", path], check=True)
