"""Metrics of the trace store. Any worker reads the same from the disk, so none is summed."""

from collections.abc import Iterator

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from great_ai.runtime.stores import Stores


class StorageMetrics:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        status = self._stores.recorder.status()
        yield GaugeMetricFamily("great_ai_traces_waiting", "Traces in the spool.", status.waiting)
        yield CounterMetricFamily(
            "great_ai_traces_lost", "Traces that nothing could store.", status.lost
        )
