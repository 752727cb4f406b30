"""Stored traces with chosen times, as a service that has run for a while would have left them."""

from datetime import UTC, datetime, timedelta

from great_ai import GreatAI, runtime
from great_ai.monitoring.monitor import Monitor
from great_ai.prediction.function import function_of
from great_ai.serving.deployment import Deployment
from great_ai.tracing.documents import Record, to_document
from great_ai.tracing.trace import Trace


def monitor_of(wrapped=None):
    def predict(x): ...

    wrapped = wrapped or GreatAI.create(predict)
    function = function_of(wrapped)
    return Monitor(Deployment(function.name, [function], runtime.current), function)


def call(*, ago=None, tags=(), function="predict", arguments=None, **fields):
    if ago is not None:
        fields["created"] = datetime.now(UTC) - timedelta(seconds=ago)
    logged = {f"arg:{name}:value": value for name, value in (arguments or {}).items()}
    return Trace(tags=[function, "online", "development", *tags], logged_values=logged, **fields)


def store(traces):
    runtime.current().stores.traces.insert([Record.of(to_document(trace)) for trace in traces])
