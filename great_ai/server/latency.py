"""A Prometheus histogram that takes many values at once.

prometheus-client's own takes one at a time, and each is two writes to the file that the workers
share. So the values are counted in two counters, which a scrape turns into the histogram.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from math import inf

from prometheus_client import CollectorRegistry, Counter, Metric
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.utils import floatToGoString

_NAME = "great_ai_request_duration_seconds"
_COUNTS, _SUM = f"{_NAME}_by_bucket", f"{_NAME}_summed"
_BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, inf)
_LABELS = [floatToGoString(bound) for bound in _BOUNDS]  # type: ignore[no-untyped-call]


class Latencies:
    def __init__(self, registry: CollectorRegistry) -> None:
        counts = Counter(_COUNTS, "Requests by the bound above them.", ["le"], registry=registry)
        self._buckets = [counts.labels(label) for label in _LABELS]
        self._sum = Counter(_SUM, "The time that all requests took.", registry=registry)

    def observe(self, seconds: Sequence[float]) -> None:
        self._sum.inc(sum(seconds))
        buckets = [bisect_left(_BOUNDS, each) for each in seconds]
        for bucket in {*buckets}:
            self._buckets[bucket].inc(buckets.count(bucket))


def with_histogram(collected: Iterable[Metric]) -> Iterator[Metric]:
    """The metrics of a scrape, with the histogram in place of its two counters."""
    totals: dict[str | None, float] = {}
    for family in collected:
        if family.name in (_COUNTS, _SUM):
            samples = (each for each in family.samples if each.name.endswith("_total"))
            totals |= {each.labels.get("le"): each.value for each in samples}
        else:
            yield family
    so_far = accumulate(totals.get(label, 0) for label in _LABELS)
    buckets = list(zip(_LABELS, so_far, strict=True))
    yield HistogramMetricFamily(_NAME, "Time to answer /predict.", buckets, totals.get(None, 0))
