"""One check of an alert: its metric over its window, held against its thresholds."""

import math
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Literal

from great_ai.alert import TRAFFIC_METRICS, Alert
from great_ai.monitoring.alerts import late_labels
from great_ai.monitoring.alerts.standing import Finding, Standing
from great_ai.monitoring.monitor import Monitor
from great_ai.prediction.function import Function
from great_ai.retention import read_age
from great_ai.runtime.stores import Stores

Source = Literal["traffic", "quality", "drift"]

_LONGEST_WINDOW = timedelta(days=36_500)


def source_of(alert: Alert) -> Source:
    if alert.metric in (*TRAFFIC_METRICS, "mean_rating"):
        return "traffic"
    return "drift" if alert.metric == "drift" else "quality"


class Measurer:
    def __init__(self, function: Function, monitor: Monitor, stores: Stores) -> None:
        self._function = function
        self._monitor = monitor
        self._stores = stores

    def measure(self, alert: Alert, standing: Standing) -> Finding:
        window = min(read_age(alert.window), _LONGEST_WINDOW)
        match alert.metric:
            case "calls":
                return self._calls(alert, window, standing)
            case "error_rate":
                calls = self._monitor.traffic(window).overall
                return _judge(alert, calls.errors / max(calls.count, 1), calls.count, "requests")
            case "p95_ms":
                calls = self._monitor.traffic(window).overall
                p95 = calls.latency.p95 if calls.latency else None
                return _judge(alert, p95, calls.count - calls.errors, "successful calls")
            case "drift":
                return self._drift(alert, window)
        return self._quality(alert, window, standing)

    def _calls(self, alert: Alert, window: timedelta, standing: Standing) -> Finding:
        """A count needs no samples, but one that is too low proves little unless it is complete."""
        # A trace enters the store before it leaves the spool, so the spool is asked first.
        is_complete = self._stores.recorder.status().waiting == 0
        count = self._monitor.traffic(window).overall.count
        is_low = alert.below is not None and count < alert.below
        is_high = alert.above is not None and count > alert.above
        if is_high:
            return Finding("breach", count)
        if not is_complete and (is_low or alert.above is not None):
            return Finding("no_value", note="Traces are still on their way to the store.")
        now = time.time()
        if is_low and now - standing.start_of_watch(window, now) < window.total_seconds():
            note = "The service has not been watched for a whole window yet."
            return Finding("not_enough_data", note=note)
        return Finding("breach" if is_low else "clear", count)

    def _quality(self, alert: Alert, window: timedelta, standing: Standing) -> Finding:
        reader = self._monitor.reader()
        labelled = late_labels.count_in(reader, window)
        if labelled >= alert.min_samples:
            return self._score(alert, window)

        seen = late_labels.look(reader, window, standing.finding.late_labels)
        since = late_labels.start_of_late_window(reader, window, alert.min_samples, seen)
        if since is None:
            return replace(_judge(alert, None, labelled, "labelled calls"), late_labels=seen)
        finding = self._score(alert, datetime.now(UTC) - since)
        note = f"The labels came late, so calls count from {since:%Y-%m-%d %H:%M} UTC."
        return replace(finding, note=finding.note or note, late_labels=seen)

    def _score(self, alert: Alert, period: timedelta) -> Finding:
        quality = self._monitor.quality(period)
        value = quality.metrics.get(alert.metric)
        if value is None and quality.samples >= alert.min_samples:
            names = ", ".join(quality.metrics)
            note = f"These outputs and labels give no {alert.metric}, only {names}."
            return Finding("no_value", samples=quality.samples, note=note)
        return _judge(alert, value, quality.samples, "calls with labels that fit the output")

    def _drift(self, alert: Alert, window: timedelta) -> Finding:
        drift = self._monitor.drift()
        verdict = "breach" if len(drift.drifted) > (alert.above or 0) else "clear"
        return Finding(verdict, len(drift.drifted), drift.recent_samples)  # type: ignore[arg-type]


def _judge(alert: Alert, value: float | None, samples: int, what: str) -> Finding:
    if samples < alert.min_samples:
        note = f"It needs {alert.min_samples:,} {what} in its window, and has {samples:,}."
        return Finding("not_enough_data", samples=samples, note=note)
    if value is None or not math.isfinite(value):
        return Finding("no_value", samples=samples, note=f"{alert.metric} has no value.")
    is_low = alert.below is not None and value < alert.below
    is_high = alert.above is not None and value > alert.above
    return Finding("breach" if is_low or is_high else "clear", float(value), samples)
