"""Costly results of monitoring, kept for some seconds so that several viewers share one."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar, cast

R = TypeVar("R")

_TRIFLING_SECONDS = 0.05
_KEPT_TIMES_ITS_COST = 30
_LONGEST_SECONDS = 15.0


class _Kept(NamedTuple):
    result: Any
    expires: float


class KeptResults:
    """The more a result cost, the longer it is kept. One that cost next to nothing is not."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._kept: dict[Hashable, _Kept] = {}
        self._clearings = 0

    def get(
        self, kind: str, key: Hashable, compute: Callable[[], R], check: Callable[[], None]
    ) -> R:
        """The kept result, or a new one. Those of one kind take turns, and wait for no other.

        Args:
            check: Raises if a kept result must not be given, as while its source is down.
        """
        if (kept := self._recall((kind, key))) is None:
            with self._lock:
                turn = self._turns[kind]
            with turn:
                if (kept := self._recall((kind, key))) is None:
                    return self._compute((kind, key), compute)
        check()
        return cast(R, kept.result)

    def clear(self) -> None:
        """Forget every result, and keep none that is being computed."""
        with self._lock:
            self._kept.clear()
            self._clearings += 1

    def _recall(self, key: Hashable) -> _Kept | None:
        with self._lock:
            now = time.monotonic()
            self._kept = {name: kept for name, kept in self._kept.items() if now < kept.expires}
            return self._kept.get(key)

    def _compute(self, key: Hashable, compute: Callable[[], R]) -> R:
        clearings = self._clearings
        began, began_working = time.monotonic(), time.thread_time()
        result = compute()
        ended = time.monotonic()
        seconds = min((ended - began) * _KEPT_TIMES_ITS_COST, _LONGEST_SECONDS)
        was_costly = time.thread_time() - began_working > _TRIFLING_SECONDS
        with self._lock:
            if was_costly and clearings == self._clearings:
                self._kept[key] = _Kept(result, ended + seconds)
        return result
