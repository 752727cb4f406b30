"""Drift."""

from flask.typing import ResponseReturnValue

from great_ai.monitoring.monitor import Monitor
from great_ai.server.http.handlers.query_string import read_query
from great_ai.server.http.replies import json_response
from great_ai.server.http.shapes import FeatureDrift, OfFunction
from great_ai.server.http.state import ServiceState


def drift(state: ServiceState) -> ResponseReturnValue:
    features = {
        name: FeatureDrift(status=feature.status, score=feature.score)
        for name, feature in _monitor(state).drift().features.items()
    }
    return json_response({"features": features})


def _monitor(state: ServiceState) -> Monitor:
    return state.monitors[state.function(read_query(OfFunction).function).name]
