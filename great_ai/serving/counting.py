"""One function's share of the metrics."""

import asyncio
import threading
from collections import deque
from time import perf_counter

from prometheus_client import Counter

from great_ai.prediction.call import Outcome
from great_ai.runtime.latency import FunctionLatencies
from great_ai.runtime.metrics import Metrics

CLIENT_LEFT = 499
"""The code that nginx and most monitoring tools use. No client ever sees it."""

_CODES = {"ok": 200, "refused": 422, "cancelled": CLIENT_LEFT, "failed": 500}


def status_code(outcome: Outcome) -> int:
    """How a call ended as an HTTP status, which is how the metrics say it for every protocol."""
    return 504 if outcome.is_timeout else _CODES[outcome.status]


class Counts:
    """Shared metrics are slow to write, so those of one turn of the event loop go together."""

    def __init__(self, metrics: Metrics, function: str) -> None:
        self.batch_size = metrics.batch_size.labels(function)
        self.queue_depth = metrics.queue_depth.labels(function)
        self._latencies = FunctionLatencies(metrics.latencies, function)
        self._requests = _Series(metrics.requests, function)
        self._requests[200].inc(0)
        self._lookups = _Series(metrics.lookups, function)
        self._unwritten: deque[tuple[int, float, str | None]] = deque()
        self._writing = threading.Lock()

    def add(self, code: int, began: float, lookup: str | None = None) -> None:
        """Count a request, also one that never became a call.

        Args:
            lookup: `hit` or `miss`, if the cache was asked.
        """
        if not self._unwritten:
            asyncio.get_running_loop().call_soon(self.write)
        self._unwritten.append((code, perf_counter() - began, lookup))

    def write(self) -> None:
        with self._writing:
            requests = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
        if not requests:
            return
        codes, seconds, lookups = zip(*requests, strict=True)
        self._latencies.observe(seconds)
        for code in set(codes):
            self._requests[code].inc(codes.count(code))
        for lookup in set(lookups) - {None}:
            self._lookups[lookup].inc(lookups.count(lookup))


class _Series(dict[object, Counter]):
    """A counter's series by their last label, because `labels()` is slow to find one."""

    def __init__(self, counter: Counter, function: str) -> None:
        self._counter = counter
        self._function = function

    def __missing__(self, label: object) -> Counter:
        self[label] = self._counter.labels(self._function, label)
        return self[label]
