"""Quality and drift."""

from flask.typing import ResponseReturnValue

from great_ai.monitoring.monitor import Monitor
from great_ai.monitoring.results import Score
from great_ai.server.http.handlers.query_string import read_query
from great_ai.server.http.replies import json_response
from great_ai.server.http.shapes import FeatureDrift, OfFunction
from great_ai.server.http.state import ServiceState


def quality(state: ServiceState) -> ResponseReturnValue:
    result = _monitor(state).quality()
    by_version = {name: _score(each) for name, each in result.by_version.items()}
    return json_response({**_score(result), "by_version": by_version})


def drift(state: ServiceState) -> ResponseReturnValue:
    features = {
        name: FeatureDrift(status=feature.status, score=feature.score)
        for name, feature in _monitor(state).drift().features.items()
    }
    return json_response({"features": features})


def _monitor(state: ServiceState) -> Monitor:
    return state.monitors[state.function(read_query(OfFunction).function).name]


def _score(score: Score) -> dict[str, object]:
    return {"samples": score.samples, "metrics": score.metrics}
