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


def new_identity() -> tuple[str, str]:
    """A trace id and a creation time, both later than any that this process made before.

    The id is a version 7 UUID, so an index of ids only grows at its end. Its generator is our
    own, where no seed reaches.
    """
    global _last_microsecond
    with _clock_lock:
        now = _last_microsecond = max(time.time_ns() // 1000, _last_microsecond + 1)
    millisecond, microsecond = divmod(now, 1000)
    high = millisecond << 16 | 0x7000 | microsecond
    digits = (high << 64 | 1 << 63 | _noise.getrandbits(62)).to_bytes(16).hex()
    trace_id = f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
    return trace_id, f"{_second(now // 1_000_000)}.{now % 1_000_000:06d}"


@lru_cache(maxsize=1)
def _second(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
