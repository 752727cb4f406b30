"""How the workers of one `serve` agree on what "latest" is."""

import json
from pathlib import Path

from filelock import FileLock

from great_ai.large_file.names import LATEST
from great_ai.models.loading import ModelSource


def resolve_as_agreed(notes: Path, source: ModelSource, key: str, version: int | str) -> int:
    """The first process to ask for a key's latest version notes it, and the others read that."""
    if version != LATEST:
        return source.resolve(key, version)
    with FileLock(notes.with_suffix(".lock")):
        agreed: dict[str, int] = json.loads(notes.read_text()) if notes.exists() else {}
        if key not in agreed:
            agreed[key] = source.resolve(key, version)
            notes.write_text(json.dumps(agreed))
        return agreed[key]
