"""The id and the creation time of a new trace."""

import os
import random
import threading
import time
from functools import lru_cache

_clock_lock = threading.Lock()
_last_microsecond = 0
# Not os.urandom: that gives the interpreter lock away, which costs a busy server dearly.
_noise = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_noise.seed)
    os.register_at_fork(
        before=_clock_lock.acquire,
        after_in_parent=_clock_lock.release,
        after_in_child=_clock_lock.release,
    )

_VARIANT = 1 << 63
_IN_HEX = [f"{number:03x}" for number in range(1000)]
_IN_DECIMAL = [f"{number:03d}" for number in range(1000)]


def new_identity() -> tuple[str, str]:
    """A trace id and a creation time, both later than any that this process made before.

    The id is a version 7 UUID, so an index of ids only grows at its end. Its generator is our
    own, where no seed reaches.
    """
    global _last_microsecond
    now = time.time_ns() // 1000
    with _clock_lock:
        if now <= _last_microsecond:
            now = _last_microsecond + 1
        _last_microsecond = now
    id_start, time_start = _spell(now // 1000)
    microsecond = now % 1000
    noise = hex(_VARIANT | _noise.getrandbits(62))
    trace_id = f"{id_start}{_IN_HEX[microsecond]}-{noise[2:6]}-{noise[6:]}"
    return trace_id, time_start + _IN_DECIMAL[microsecond]


@lru_cache(maxsize=1)
def _spell(millisecond: int) -> tuple[str, str]:
    """How the ids and the times of one millisecond begin."""
    digits = f"{millisecond:012x}"
    second = _spell_second(millisecond // 1000)
    return f"{digits[:8]}-{digits[8:]}-7", f"{second}.{_IN_DECIMAL[millisecond % 1000]}"


@lru_cache(maxsize=1)
def _spell_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
