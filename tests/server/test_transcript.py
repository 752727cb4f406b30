"""0.1.11's recorded exchanges, replayed: statuses, keys and `loc` must be the same."""

import json
from pathlib import Path

from great_ai import save_model

EXCHANGES = json.loads((Path(__file__).parents[1] / "compat/http_transcript.json").read_text())
APP = '''
    from great_ai import *

    configure(version="1.2.3")

    @GreatAI.create
    @parameter("count", validate=lambda count: count > 0)
    @use_model("produce-lookup")
    def classify_produce(name: str, model, count: int = 1) -> ClassificationOutput:
        """Tell whether a produce item is a fruit or a vegetable."""
        log_metric("letters", len(name))
        return ClassificationOutput(model[name], confidence=0.75, explanation=["lookup", name])
'''
MENDED = {
    "float truncated to int (original quirk)": 422,
    "validate= fails (original quirk: 500)": 422,
    "original bug: since with zone": 200,
    "original bug: unknown column": 200,
    "so feedback is refused": 202,
}
NEW_KEYS = {"storage", "trace_id"}


def assert_same_keys(found, expected):
    if isinstance(expected, dict) and isinstance(expected.get("detail"), list):
        assert [each["loc"] for each in found["detail"]] == [e["loc"] for e in expected["detail"]]
        assert all(each.keys() == {"loc", "msg", "type"} for each in found["detail"])
    elif isinstance(expected, dict):
        assert expected.keys() <= found.keys() <= expected.keys() | NEW_KEYS
        for key in expected.keys() - {"feedback"}:
            assert_same_keys(found[key], expected[key])
    elif isinstance(expected, list):
        assert bool(found) == bool(expected)
        if expected:
            assert_same_keys(found[0], expected[0])
    else:
        assert (found is None) == (expected is None)


def test_replay(serve):
    save_model({"apple": "fruit", "carrot": "vegetable"}, "produce-lookup")
    server, our_ids = serve(APP, env={"ENVIRONMENT": "production"}), {}

    for exchange in EXCHANGES:
        request, note = exchange["request"], exchange["note"]
        path = "/".join(our_ids.get(part, part) for part in request["path"].split("/"))
        body = json.dumps(request["json"]) if "json" in request else request.get("raw_body")
        response = server.request(
            request["method"], path, content=body, follow_redirects=path == "/"
        )
        print(note, request, response.text[:300])  # shown for the exchange that fails

        if exchange["status"] == 307:
            assert response.is_success
            assert bool(response.history) == (path == "/")
            continue
        assert response.status_code == MENDED.get(note, exchange["status"])
        if note in MENDED or note.startswith(("original bug: string", "original quirk")):
            continue
        assert response.headers.get("allow") == exchange["headers"].get("allow")
        if "json" in exchange:
            assert response.headers["content-type"] == "application/json"
            assert_same_keys(response.json(), exchange["json"])
        if path == "/predict" and response.is_success:
            assert response.json()["output"] == exchange["json"]["output"]
            our_ids[exchange["json"]["trace_id"]] = response.json()["trace_id"]

    assert server.get("/version").json()["version"] == "1.2.3+produce-lookup-v0"
