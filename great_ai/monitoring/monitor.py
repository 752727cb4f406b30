"""`Monitor`: a function's traffic, quality and drift, at a bounded cost to its predictions."""

import threading
import time
from collections.abc import Callable, Hashable
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar, cast

from great_ai.monitoring.results import Drift, Quality, Traffic
from great_ai.monitoring.sampling import Reader
from great_ai.monitoring.traffic import measure_traffic
from great_ai.prediction.function import Function
from great_ai.serving.deployment import Deployment

R = TypeVar("R", bound=Traffic | Quality | Drift)

_TRIFLING_SECONDS = 0.05
_KEPT_TIMES_ITS_COST = 30
_SHORTEST_SECONDS, _LONGEST_SECONDS = 2.0, 60.0


class _Kept(NamedTuple):
    result: Any
    expires: float


class Monitor:
    """Answers from the function's stored traces. Safe for threads.

    One result is computed at a time, and it is kept for 2 to 60 seconds: the more it cost, the
    longer. Only a result that cost next to nothing is always fresh. Every method raises
    `StorageError` while the store is down.
    """

    def __init__(self, deployment: Deployment, function: Function) -> None:
        self._deployment = deployment
        self._function = function
        self._computing = threading.Lock()
        self._kept: dict[Hashable, _Kept] = {}

    def traffic(self, period: timedelta | None = None) -> Traffic:
        """The calls of the last `period`, or of all time: counts, errors and latencies."""
        return self._answer(("traffic", period), lambda reader: measure_traffic(reader, period))

    def quality(self, period: timedelta | None = None) -> Quality:
        """The predictions of the last `period`, or of all time, scored against their feedback."""
        from great_ai.monitoring.quality import measure_quality  # imports NumPy

        annotation = self._function.signature.output_annotation
        return self._answer(
            ("quality", period), lambda reader: measure_quality(reader, period, annotation)
        )

    def drift(self) -> Drift:
        """Whether the latest arguments and outputs still look like the reference."""
        from great_ai.monitoring.drift import measure_drift  # imports SciPy

        return self._answer("drift", lambda reader: measure_drift(reader, self._function))

    def _answer(self, question: Hashable, compute: Callable[[Reader], R]) -> R:
        stores = self._deployment.stores
        key = (question, stores.traces)
        # A result that has only just expired is better than a wait behind another thread.
        if kept := self._recall(key, grace=_LONGEST_SECONDS if self._computing.locked() else 0):
            return cast(R, kept)
        with self._computing:
            if kept := self._recall(key):
                return cast(R, kept)
            began, began_working = time.monotonic(), time.thread_time()
            is_indexed = stores.driver.is_production_ready
            result = compute(Reader(stores.traces, self._function.name, is_indexed=is_indexed))
            if result.is_sampled or time.thread_time() - began_working > _TRIFLING_SECONDS:
                self._keep(key, result, cost=time.monotonic() - began)
            else:
                self._kept.pop(key, None)
            self._update_gauges(result)
            return result

    def _update_gauges(self, result: Traffic | Quality | Drift) -> None:
        metrics = self._deployment.runtime.metrics
        name = metrics.label_of(self._function)
        if isinstance(result, Quality):
            metrics.publish(metrics.quality, name, result.metrics)
        elif isinstance(result, Drift):
            features = result.features.items()
            scores = {key: each.score for key, each in features if each.score is not None}
            drifted = result.drifted
            metrics.publish(metrics.drift_score, name, scores)
            metrics.publish(metrics.drift_detected, name, {key: key in drifted for key in scores})

    def _recall(self, key: Hashable, grace: float = 0) -> Any:
        kept = self._kept.get(key)
        return kept.result if kept and time.monotonic() < kept.expires + grace else None

    def _keep(self, key: Hashable, result: object, cost: float) -> None:
        seconds = min(max(cost * _KEPT_TIMES_ITS_COST, _SHORTEST_SECONDS), _LONGEST_SECONDS)
        usable = {k: kept for k, kept in self._kept.items() if self._recall(k, _LONGEST_SECONDS)}
        self._kept = usable | {key: _Kept(result, time.monotonic() + seconds)}
