"""Traces that are imported only to be deleted, so that no answered trace is ever old enough."""

import json
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.soak.photos import POPULAR_PHOTOS, make_photo

RETENTION_AGE = "30d"
PAST_RETENTION = timedelta(days=60)
PRUNE_AGE = "7d"
PAST_PRUNING = timedelta(days=10)
"""Retention leaves traces of this age alone, so it cannot hide a prune that does nothing."""

_TRACES = 500
_WITH_FEEDBACK = 5


class OldTraces:
    """Remembers which imported traces must go, and which must stay because they have feedback."""

    def __init__(self) -> None:
        self.to_delete: list[str] = []
        self.to_keep: list[str] = []

    def write(self, path: Path, age: timedelta) -> None:
        """Write new ones for `great-ai traces import`, oldest first."""
        oldest = datetime.now(UTC).replace(tzinfo=None) - age
        traces = []
        for index in range(_TRACES):
            trace_id = f"old-{len(self.to_delete) + len(self.to_keep)}"
            trace = _old_trace(trace_id, oldest + timedelta(seconds=index))
            if index < _WITH_FEEDBACK:
                trace["feedback"] = "keep"
                self.to_keep.append(trace_id)
            else:
                self.to_delete.append(trace_id)
            traces.append(trace)

        # Deleting this trace must not take the photo from the answered calls that share it.
        photo = b64encode(make_photo(POPULAR_PHOTOS[0])).decode()
        traces[-1]["logged_values"] = {"arg:photo:value": {"$type": "bytes", "base64": photo}}
        path.write_text("".join(f"{json.dumps(trace)}\n" for trace in traces))


def _old_trace(trace_id: str, created: datetime) -> dict[str, Any]:
    return {
        "format": 1,
        "trace_id": trace_id,
        "created": created.isoformat(timespec="microseconds"),
        "original_execution_time_ms": 1.0,
        "logged_values": {},
        "models": [],
        "exception": None,
        "output": "An old answer. " * 50,
        "feedback": None,
        "tags": ["multiply", "online", "production"],
        "parameters": {},
    }
