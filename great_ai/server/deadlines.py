"""`asyncio.timeout` with one timer for all requests: a timer each costs a tenth of a request."""

import asyncio
from time import monotonic
from typing import Any

_LONGEST_TICK_SECONDS = 0.25

_open: dict[asyncio.AbstractEventLoop, dict["Deadline", None]] = {}


class Deadline:
    """Cancels the block once its time is up, a tick late at most, and raises `TimeoutError`."""

    __slots__ = ("_due", "_has_expired", "_peers", "_task")

    def __init__(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        self._task: asyncio.Task[Any] = asyncio.current_task(loop)  # type: ignore[assignment]
        self._due = monotonic() + seconds
        self._has_expired = False
        if loop not in _open:
            _open[loop] = {}
            tick = min(seconds / 10, _LONGEST_TICK_SECONDS)
            loop.call_later(tick, _expire_overdue, loop, tick)
        self._peers = _open[loop]

    def __enter__(self) -> None:
        self._peers[self] = None

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        del self._peers[self]
        is_only_cause = self._has_expired and self._task.uncancel() == 0
        if is_only_cause and error_type is asyncio.CancelledError:
            raise TimeoutError


def _expire_overdue(loop: asyncio.AbstractEventLoop, tick: float) -> None:
    now = monotonic()
    for deadline in _open[loop]:
        if deadline._due <= now and not deadline._has_expired:
            deadline._has_expired = True
            deadline._task.cancel()
    if _open[loop]:
        loop.call_later(tick, _expire_overdue, loop, tick)
    else:
        del _open[loop]
