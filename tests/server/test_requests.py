"""What a request's headers ask for, and bodies that are not what the route takes."""

import asyncio
import gzip
import io
import json
from typing import Annotated

import pytest
from PIL import Image
from pydantic import AfterValidator

from great_ai import GreatAI, Limits, configure
from great_ai.tracing.trace import BASIC_FIELDS
from tests.server.in_process import ask, predict
from tests.server.running import GREETER, wait_for
from tests.stored import stored_traces


@pytest.fixture
def greet():
    @GreatAI.create
    def greet(name: str) -> str:
        return f"Hello, {name}!"

    return greet


def post(function, headers, **options):
    return ask(function, "POST", "/predict", headers=headers, **options)


def test_a_request_id_is_repeated_and_recorded_and_adds_the_only_new_field(greet):
    assert tuple(predict(greet, name="a").json()) == BASIC_FIELDS

    answer = post(greet, {"X-Request-ID": "r-1"}, json={"name": "a"})
    assert answer.headers["x-request-id"] == "r-1"
    assert tuple(answer.json()) == (*BASIC_FIELDS, "request_id")
    assert [trace.request_id for trace in stored_traces()] == [None, "r-1"]


@pytest.mark.parametrize(
    ("method", "path"), [("POST", "/predict"), ("GET", "/health"), ("GET", "/nowhere")]
)
def test_every_answer_repeats_the_request_id(greet, method, path):
    answer = ask(greet, method, path, headers={"X-Request-ID": "r-1"})
    assert answer.headers["x-request-id"] == "r-1"


@pytest.mark.parametrize("prefer", ["return=minimal", 'wait=5, Return = "minimal"; x'])
def test_a_minimal_answer_does_not_echo_the_input_and_the_trace_is_whole(greet, prefer):
    answer = post(greet, {"Prefer": prefer}, json={"name": "a"})
    [trace] = stored_traces()
    assert answer.json() == {"trace_id": trace.trace_id, "output": "Hello, a!", "models": []}
    assert answer.headers["preference-applied"] == "return=minimal"
    assert trace.input == "a"


def test_another_preference_changes_nothing(greet):
    answer = post(greet, {"Prefer": "return=representation"}, json={"name": "a"})
    assert tuple(answer.json()) == BASIC_FIELDS


@pytest.mark.parametrize("path", ["/predict", "/traces"])
def test_a_compressed_body_gets_415(greet, path):
    body = gzip.compress(b'{"name": "a"}')
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    answer = ask(greet, "POST", path, content=body, headers=headers)
    assert answer.status_code == 415
    assert "no Content-Encoding" in answer.json()["detail"]


@pytest.mark.parametrize("content_type", ["image/jpeg", "application/x-www-form-urlencoded"])
def test_a_raw_photo_gets_415(greet, content_type):
    photo = io.BytesIO()
    Image.new("RGB", (4, 4)).save(photo, "JPEG")
    answer = post(greet, {"Content-Type": content_type}, content=photo.getvalue())
    assert answer.status_code == 415
    assert "multipart form" in answer.json()["detail"]


@pytest.mark.parametrize(
    ("query", "body", "key"),
    [
        ("", {"filters": []}, "filters"),
        ("", {"take": 1}, "take"),
        ("", {"sort": [{"column_id": "created", "directon": "asc"}]}, "directon"),
    ],
)
def test_a_misspelt_key_in_a_search_is_named(greet, query, body, key):
    answer = ask(greet, "POST", f"/traces{query}", json=body)
    assert answer.status_code == 422
    assert key in [problem["loc"][-1] for problem in answer.json()["detail"]]


def test_a_wrong_route_suggests_the_right_one(greet):
    assert "Did you mean /predict?" in ask(greet, "POST", "/predicts").json()["detail"]
    assert ask(greet, "GET", "/predict").json()["detail"] == "This route takes POST."


def test_the_access_log_has_a_line_of_json_for_each_request_and_no_secret(serve):
    server = serve(GREETER, "--no-reload", "--access-log", env={"GREAT_AI_API_KEY": "s3cret"})
    headers = {"Authorization": "Bearer s3cret", "X-Request-ID": 'r"1', "traceparent": "00-a-b-01"}
    trace = server.post("/predict?key=s3cret", json={"name": "a"}, headers=headers).json()
    server.get("/traces/x%0Ay")

    def entries():
        return [json.loads(line) for line in server.log.splitlines() if line.startswith("{")]

    wait_for(lambda: len(entries()) == 2)
    first, second = entries()
    assert (first["method"], first["path"], first["status"]) == ("POST", "/predict", 200)
    assert (first["request_id"], first["traceparent"]) == ('r"1', "00-a-b-01")
    assert first["trace_id"] == trace["trace_id"]
    assert (second["path"], second["status"], second["trace_id"]) == ("/traces/x\ny", 401, None)
    assert "s3cret" not in server.log


@pytest.mark.parametrize("size", [1, 100_000])
@pytest.mark.parametrize("error", [TimeoutError, StopIteration, asyncio.CancelledError, SystemExit])
def test_whatever_a_validator_raises_is_a_500_that_quotes_nothing(error, size):
    def explode(text):
        raise error("private")

    @GreatAI.create
    def echo(text: Annotated[str, AfterValidator(explode)]) -> str:
        return text

    answer = ask(echo, "POST", "/predict", json={"text": "x" * size})
    assert answer.status_code == 500
    assert "private" not in answer.text


def test_the_time_limit_holds_where_a_host_cannot_tell_of_a_hang_up():
    configure(limits=Limits(timeout_seconds=0.3))

    @GreatAI.create
    async def endless():
        await asyncio.Event().wait()

    async def host(scope, receive, send):
        messages = [{"type": "http.request", "body": b"{}"}]

        async def receive_once():
            return messages.pop()

        await endless.app(scope, receive_once if scope["type"] == "http" else receive, send)

    assert ask(host, "POST", "/predict", json={}).status_code == 504
