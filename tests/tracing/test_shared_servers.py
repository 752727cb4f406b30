"""Real servers on one real MongoDB."""

import re
from pathlib import Path

from tests.server.running import GREETER, wait_for
from tests.tracing.stores import ids


def two_servers(serve, url, database):
    servers = []
    for folder in map(Path, ("first", "second")):
        folder.mkdir()
        (folder / "mongo.ini").write_text(
            f"mongo_connection_string = {url}\nmongo_database = {database}\n"
        )
        servers.append(serve(GREETER, "--no-reload", cwd=folder, wait=False))
    for server in servers:
        server.wait_until_ready()
    return servers


def metric(server, name):
    return float(re.search(rf"^great_ai_{name}\S* (\S+)$", server.get("/metrics").text, re.M)[1])


def is_ok(server):
    return server.get("/health").json()["storage"] == "ok"


def test_two_servers_share_traces_and_feedback(serve, mongo_credentials):
    first, second = two_servers(serve, *mongo_credentials.values())
    answers = []
    for number in range(30):
        one, other = (first, second) if number % 2 else (second, first)
        answers.append(one.predict(name=str(number)))
        wait_for(lambda server=one: is_ok(server))  # a loaded machine can outlast its patience
        path = f"/traces/{answers[-1]['trace_id']}/feedback"
        assert other.put(path, json={"feedback": number}).status_code == 202
        assert one.get(path).json() == number
    for server in (first, second):
        assert ids(server.post("/traces", json={"has_feedback": True}).json()) == ids(answers)


def test_an_outage_shows_and_costs_no_trace(serve, mongod):
    first, second = two_servers(serve, mongod.url, "outage")
    answers = [first.predict(name="before")]
    wait_for(lambda: is_ok(first))
    mongod.stop()
    answers += [first.predict(name=str(number)) for number in range(20)]

    health = first.get("/health")
    assert (health.status_code, health.json()["storage"]) == (200, "degraded")
    wait_for(lambda: metric(first, "traces_waiting") == 20)
    assert metric(first, "storage_degraded") == 1
    path = f"/traces/{answers[-1]['trace_id']}/feedback"
    early = first.put(path, json={"feedback": "good"})
    assert early.status_code == 503
    assert int(early.headers["Retry-After"]) > 0

    first.kill()
    first = serve(None, "--no-reload", cwd="first")
    answers.append(first.predict(name="after the restart"))
    mongod.start()
    wait_for(lambda: is_ok(first))
    wait_for(lambda: second.put(path, json={"feedback": "good"}).status_code == 202)
    assert ids(second.post("/traces", json={}).json()) == ids(answers)
    wait_for(lambda: metric(first, "traces_waiting") == metric(first, "storage_degraded") == 0)
    assert metric(first, "traces_lost") == 0
    assert first.put("/traces/unknown/feedback", json={"feedback": 1}).status_code == 404
