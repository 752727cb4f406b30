"""The quality and drift gauges, with no outside timer."""

import time

import pytest

from great_ai import GreatAI, runtime
from great_ai.monitoring.gauges import GaugeGroup
from great_ai.prediction.function import function_of
from tests.monitoring.history import call, monitor_of, store
from tests.server.in_process import ask, talk
from tests.server.running import wait_for
from tests.server.test_monitoring_routes import gauge

APP = """
    from great_ai import GreatAI
    from great_ai.monitoring import gauges

    gauges._LONGEST_SECONDS = 1

    @GreatAI.create
    def predict(x: int) -> str:
        return "light"
"""


@pytest.fixture
def predict():
    @GreatAI.create
    def predict(x): ...

    return predict


def test_one_worker_keeps_every_scrape_fresh_and_only_once_there_is_something_to_score(serve):
    server = serve(APP, "--workers", 2)

    def accuracy():
        return gauge(server.get_anew("/metrics").text, "quality").get("accuracy")

    def workers_with_numpy():
        return sum("numpy" in str(worker.memory_maps()) for worker in server.workers())

    traces = [server.predict_anew(x=x).json()["trace_id"] for x in range(4)]
    assert [accuracy() for _ in range(6)] == [None] * 6
    assert workers_with_numpy() == 0

    server.put(f"/traces/{traces[0]}/feedback", json={"feedback": "light"})
    wait_for(lambda: accuracy() == 1)
    server.put(f"/traces/{traces[1]}/feedback", json={"feedback": "heavy"})
    wait_for(lambda: accuracy() == 0.5)
    assert [accuracy() for _ in range(6)] == [0.5] * 6
    assert workers_with_numpy() == 1

    for trace_id in traces:
        server.delete(f"/traces/{trace_id}")
    wait_for(lambda: "great_ai_quality" not in server.get_anew("/metrics").text)


def test_a_service_that_nobody_scrapes_starts_and_stores_nothing(predict):
    store(call(output="a", feedback="a") for _ in range(100))
    assert ask(predict, "GET", "/quality").is_success
    state = runtime.current().stores.traces.state
    assert state.read("gauges/predict/quality").number == 0
    assert state.read("lease/gauges/predict").number == 0


def test_a_scrape_shows_at_once_what_the_route_has_just_said(predict):
    async def conversation(client):
        await client.get("/metrics")
        store([call(output="a", feedback="b")])
        await client.get("/quality")
        await client.get("/quality?until=2001-01-01")
        return (await client.get("/metrics")).text

    store([call(output="a", feedback="a")])
    assert gauge(talk(predict, conversation), "quality")["accuracy"] == 0.5


def test_old_values_are_left_out_and_a_wish_runs_out(predict, monkeypatch):
    state = runtime.current().stores.traces.state
    group = GaugeGroup("quality", function_of(predict).name, monitor_of(predict), state)
    store([call(output="a", feedback="a")])
    assert group.want()
    group.refresh_if_due()
    assert group.read()["quality"]["accuracy"] == 1
    later = time.time() + 601
    monkeypatch.setattr(time, "time", lambda: later)
    assert (group.read(), group.is_wanted()) == (None, False)
