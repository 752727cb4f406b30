"""What a map's worker process takes over from its caller, as a fork would have.

A module names its own state here, so a worker that never imports it pays nothing.
"""

import pickle
from collections.abc import Callable
from typing import Any

sources: dict[str, Callable[[], object]] = {}
received: dict[str, bytes] = {}


def inherited(name: str) -> Any:
    """What the caller's source of this name gave, or `None`."""
    value = pickle.loads(received[name]) if name in received else None
    if isinstance(value, Exception):
        raise value
    return value
