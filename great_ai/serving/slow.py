"""Noticing the few requests that take a while, with one timer for all of an event loop's.

A timer or an `asyncio.timeout` for each request would cost a quick prediction about a tenth of
its time. So a request only joins a list, and sets its own timers if it is still there later.
"""

import asyncio
import contextvars
from typing import Protocol

SLOW_SECONDS = 0.06
LATEST_SECONDS = 2 * SLOW_SECONDS
"""A request is told that it is slow between these two times after it has joined."""


class MayBeSlow(Protocol):
    def turned_slow(self) -> None: ...


_newest: dict[asyncio.AbstractEventLoop, set[MayBeSlow]] = {}


def join(request: MayBeSlow, loop: asyncio.AbstractEventLoop) -> set[MayBeSlow]:
    """The set that the request is now in. It must discard itself from that when it is done."""
    requests = _newest.get(loop)
    if requests is None:
        for closed in [each for each in list(_newest) if each.is_closed()]:
            _newest.pop(closed, None)
        requests = _newest[loop] = set()
        # The timer must not keep the variables of whichever request happened to start it.
        loop.call_later(SLOW_SECONDS, _stop_taking, loop, context=contextvars.Context())
    requests.add(request)
    return requests


def _stop_taking(loop: asyncio.AbstractEventLoop) -> None:
    if requests := _newest.pop(loop):
        loop.call_later(SLOW_SECONDS, _tell, requests)


def _tell(requests: set[MayBeSlow]) -> None:
    while requests:
        requests.pop().turned_slow()
