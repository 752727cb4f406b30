"""One function's share of the metrics."""

from time import perf_counter

from prometheus_client import Counter

from great_ai.prediction.call import Call, Outcome
from great_ai.runtime.metrics import Metrics

CLIENT_LEFT = 499
"""The code that nginx and most monitoring tools use. No client ever sees it."""

_CODES = {"ok": 200, "refused": 422, "cancelled": CLIENT_LEFT, "failed": 500}


def status_code(outcome: Outcome) -> int:
    """How a call ended as an HTTP status, which is how the metrics say it for every protocol."""
    return 504 if outcome.is_timeout else _CODES[outcome.status]


class Counts:
    def __init__(self, metrics: Metrics, function: str) -> None:
        self._metrics = metrics
        self._function = function
        self._requests: dict[int, Counter] = {200: metrics.requests.labels(function, 200)}
        self._lookups: dict[bool, Counter] = {}
        self._duration = metrics.duration.labels(function)
        self.batch_size = metrics.batch_size.labels(function)
        self.queue_depth = metrics.queue_depth.labels(function)

    def add_request(self, code: int, began: float) -> None:
        """Count a request, also one that never became a call."""
        if code not in self._requests:
            self._requests[code] = self._metrics.requests.labels(self._function, code)
        self._requests[code].inc()
        self._duration.observe(perf_counter() - began)

    def add_call(self, call: Call, began: float) -> None:
        assert call.outcome is not None
        self.add_request(status_code(call.outcome), began)
        if call.key is not None:
            is_hit = call.outcome.is_cached
            if is_hit not in self._lookups:
                result = "hit" if is_hit else "miss"
                self._lookups[is_hit] = self._metrics.lookups.labels(self._function, result)
            self._lookups[is_hit].inc()
