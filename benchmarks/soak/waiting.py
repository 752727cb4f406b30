"""Every wait of the soak has an end."""

import time
from collections.abc import Callable
from contextlib import suppress

import httpx

PATIENCE_SECONDS = 90


class StuckError(Exception):
    """The soak cannot go on, because something that must happen did not."""


def wait_until(has_happened: Callable[[], object], what: str) -> None:
    """Poll until `has_happened()` is true. A failed request means not yet."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            if has_happened():
                return
        time.sleep(0.1)
    raise StuckError(f"Waited {PATIENCE_SECONDS} s in vain until {what}.")
