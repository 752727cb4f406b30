"""Stored traces with chosen times, as a service that has run for a while would have left them."""

from datetime import UTC, datetime, timedelta

from great_ai import GreatAI, settings
from great_ai.monitoring.monitor import Monitor
from great_ai.prediction.deployment import Deployment
from great_ai.prediction.predictor import predictor_of
from great_ai.tracing.documents import Record, to_document
from great_ai.tracing.trace import Trace


def monitor_of(wrapped=None):
    def predict(x): ...

    wrapped = wrapped or GreatAI.create(predict)
    return Monitor(Deployment(predictor_of(wrapped), settings.current))


def call(*, ago=None, tags=(), function="predict", arguments=None, **fields):
    if ago is not None:
        fields["created"] = datetime.now(UTC) - timedelta(seconds=ago)
    logged = {f"arg:{name}:value": value for name, value in (arguments or {}).items()}
    return Trace(tags=[function, "online", "development", *tags], logged_values=logged, **fields)


def store(traces):
    settings.current().traces.insert([Record.of(to_document(trace)) for trace in traces])
