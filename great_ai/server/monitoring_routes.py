"""The routes for quality and drift, and the gauges that repeat their last values."""

from collections.abc import Mapping
from math import nan

from flask import Blueprint
from flask.typing import ResponseReturnValue

from great_ai.monitoring.monitor import Monitor
from great_ai.monitoring.results import Drift, Quality, Score, Traffic
from great_ai.server.metrics import Metrics
from great_ai.server.replies import json_response

_MOST_LABELS = 200


def monitoring(monitor: Monitor, metrics: Metrics) -> Blueprint:
    routes = Blueprint("monitoring", __name__)
    monitor.listeners.append(_Gauges(metrics).update)

    @routes.get("/quality")
    def quality() -> ResponseReturnValue:
        result = monitor.quality()
        by_version = {name: _score(each) for name, each in result.by_version.items()}
        return json_response({**_score(result), "by_version": by_version})

    @routes.get("/drift")
    def drift() -> ResponseReturnValue:
        features = {
            name: {"status": feature.status, "score": feature.score}
            for name, feature in monitor.drift().features.items()
        }
        return json_response({"features": features})

    return routes


def _score(score: Score) -> dict[str, object]:
    return {"samples": score.samples, "metrics": score.metrics}


class _Gauges:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._labels: dict[str, list[str]] = {}

    def update(self, result: Traffic | Quality | Drift) -> None:
        if isinstance(result, Quality):
            self._publish("quality", result.metrics)
        elif isinstance(result, Drift):
            scores = {name: f.score for name, f in result.features.items() if f.score is not None}
            drifted = result.drifted
            self._publish("drift_score", scores)
            self._publish("drift_detected", {name: name in drifted for name in scores})

    def _publish(self, gauge: str, values: Mapping[str, float]) -> None:
        # Callers choose the keys of a dict, and so the names of features. Where workers share
        # their metrics a series cannot be removed, so one that has no value any more reads NaN.
        labels = list(dict.fromkeys([*self._labels.get(gauge, ()), *values]))[:_MOST_LABELS]
        self._labels[gauge] = labels
        self._metrics.publish(gauge, {label: values.get(label, nan) for label in labels})
