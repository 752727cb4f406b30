from math import isnan

import pytest
from prometheus_client.parser import text_string_to_metric_families

from great_ai import GreatAI, runtime, save_model
from great_ai.monitoring import monitor as monitor_module
from great_ai.prediction.function import function_of
from great_ai.tracing.query import Query
from tests.monitoring.history import call, monitor_of, store

APP = """
    from great_ai import GreatAI, use_model

    @GreatAI.create
    @use_model("threshold")
    def size(x: float, model: int, note: str | None = None) -> str:
        return "large" if x >= model else "small"
"""


def gauge(text, name):
    families = {family.name: family for family in text_string_to_metric_families(text)}
    samples = families[f"great_ai_{name}"].samples if f"great_ai_{name}" in families else []
    return {next(iter(sample.labels.values())): sample.value for sample in samples}


def test_feedback_and_a_shift_show_in_the_routes_and_in_every_workers_metrics(serve):
    save_model(1000, "threshold")
    server = serve(APP, "--workers", 2)
    for x in range(80):
        trace = server.predict(x=x)
        if x < 4:
            feedback = {"feedback": "small" if x else "large"}
            server.put(f"/traces/{trace['trace_id']}/feedback", json=feedback)
    assert gauge(server.get("/metrics").text, "quality") == {}

    score = {"samples": 4, "metrics": {"accuracy": 0.75, "macro_f1": pytest.approx(3 / 7)}}
    assert server.get("/quality").json() == {**score, "by_version": {"threshold:0": score}}
    assert server.get("/drift").json() == {
        "features": {
            "x": {"status": "drift", "score": 1},
            "note": {"status": "not_enough_data", "score": None},
            "output": {"status": "ok", "score": 0},
        }
    }
    for _ in range(6):
        text = server.get("/metrics", headers={"connection": "close"}).text
        assert gauge(text, "quality") == score["metrics"]
        assert gauge(text, "drift_score") == gauge(text, "drift_detected") == {"x": 1, "output": 0}


@pytest.fixture
def watched(monkeypatch):
    """A monitor that is asked directly, as the dashboard does, and a way to read its gauges."""
    monkeypatch.setattr(monitor_module, "_SHORTEST_SECONDS", 0)
    monkeypatch.setattr(monitor_module, "_KEPT_TIMES_ITS_COST", 0)
    metrics = runtime.current().metrics

    @GreatAI.create
    def predict(x): ...

    functions = [function_of(predict)]
    return monitor_of(predict), lambda name: gauge(metrics.render(functions).decode(), name)


def forget_traces():
    traces = runtime.current().stores.traces
    traces.remove([document["trace_id"] for document in traces.select(Query())])


def test_a_gauge_does_not_outlive_its_value(watched):
    monitor, read = watched
    store([call(output="a", feedback="a")])
    monitor.traffic()
    monitor.quality()
    assert read("quality")["accuracy"] == 1
    forget_traces()
    monitor.quality()
    assert isnan(read("quality")["accuracy"])


def test_callers_cannot_add_series_without_end(watched):
    monitor, read = watched
    for wave in range(3):
        forget_traces()
        store(call(arguments={"x": {f'"{wave}\n{i}': 1 for i in range(90)}}) for _ in range(60))
        monitor.drift()
    assert len(read("drift_score")) == 200
    assert read("drift_score")['x."2\n0'] == 0
