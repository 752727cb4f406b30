"""Where a restore does its work, and what a killed one leaves there."""

from pathlib import Path

# It lies inside the home, because a home is often a mounted volume, which cannot be renamed.
WORKSPACE = ".great-ai-restoring"
UNPACKED = "unpacked"
# A copy of the manifest, which is there from when all is checked until all is in place.
CHECKED = "checked.json"


def is_half_restored(home: Path) -> bool:
    """Whether some of a backup may be in place, and the rest is not."""
    return (home / WORKSPACE / CHECKED).exists()


def has_unfinished_restore(home: Path) -> bool:
    """As `is_half_restored`, or the backup is not even unpacked."""
    return is_half_restored(home) or any((home / WORKSPACE / UNPACKED).glob("*"))
