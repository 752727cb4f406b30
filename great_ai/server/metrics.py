"""Prometheus metrics, summed over the workers of one `serve`."""

import asyncio
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from great_ai.prediction.deployment import Deployment
from great_ai.server.latency import Latencies, with_histogram

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        shared: dict[str, Any] = {"namespace": "great_ai", "registry": self._registry}

        def gauge(name: str, meaning: str, mode: Any, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, multiprocess_mode=mode, **shared)

        self._requests = Counter("requests", "Requests to /predict.", ["status"], **shared)
        self._requests.labels("200")
        self._unwritten: list[tuple[int, float, bool | None]] = []
        self._latencies = Latencies(self._registry)
        self.batch_size = Histogram(
            "batch_size", "Items in a batch.", buckets=[2**i for i in range(11)], **shared
        )
        self._lookups = Counter("cache_lookups", "Looks into the cache.", ["result"], **shared)
        self._queue_depth = gauge("queue_depth", "Predictions that are waiting.", "livesum")
        self._model_version = gauge(
            "model_version", "The version being served.", "livemax", "key", "requested"
        )
        self._waiting = gauge("traces_waiting", "Traces in the spool.", "livemostrecent")
        self._degraded = gauge("storage_degraded", "1 while traces cannot be stored.", "livemax")
        self._lost = Counter("traces_lost", "Traces that nothing could store.", **shared)
        self._lost_so_far = 0
        self._lock = threading.Lock()
        self._monitoring = {
            "quality": gauge("quality", "The last computed score.", "mostrecent", "metric"),
            "drift_score": gauge("drift_score", "The last effect size.", "mostrecent", "feature"),
            "drift_detected": gauge("drift_detected", "1 if it drifted.", "mostrecent", "feature"),
        }

    def count_request(self, status: int, seconds: float, was_cached: bool | None) -> None:
        """Shared metrics are slow to write, so one turn of the event loop is written at once."""
        self._unwritten.append((status, seconds, was_cached))
        if len(self._unwritten) == 1:
            asyncio.get_running_loop().call_soon(self._write)

    def _write(self) -> None:
        statuses, latencies, cached = zip(*self._unwritten, strict=True)
        self._unwritten.clear()
        self._latencies.observe(latencies)
        for status in {*statuses}:
            self._requests.labels(status).inc(statuses.count(status))
        for was_cached in {*cached} - {None}:
            self._lookups.labels("hit" if was_cached else "miss").inc(cached.count(was_cached))

    def refresh(self, deployment: Deployment, queue_depth: int) -> None:
        """Bring this worker's gauges up to date."""
        self._queue_depth.set(queue_depth)
        for request, version in deployment.context.models.in_use().items():
            self._model_version.labels(request.key, request.version).set(version)
        status = deployment.settings.recorder.status()
        self._waiting.set(status.waiting)
        self._degraded.set(status.is_degraded)
        with self._lock:
            self._lost.inc(max(status.lost - self._lost_so_far, 0))
            self._lost_so_far = status.lost

    def publish(self, gauge: str, values: Mapping[str, float]) -> None:
        for label, value in values.items():
            self._monitoring[gauge].labels(label).set(value)

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            registry = CollectorRegistry()
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return with_histogram(registry.collect())
