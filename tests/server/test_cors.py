"""Pages on other origins."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from starlette.middleware.cors import CORSMiddleware

from great_ai import GreatAI, configure
from tests.server.in_process import ask
from tests.server.running import GREETER
from tests.stored import stored_traces

SHOP = "https://shop.example"


@pytest.fixture
def echo():
    return GreatAI.create(lambda x: x)


def from_page(app, method="POST", path="/predict", origin=SHOP, **headers):
    return ask(app, method, path, json={"x": 1}, headers={"Origin": origin, **headers})


def test_an_unlisted_page_is_told_of_the_setting(echo):
    configure(cors_origins=["https://other.example"])
    answer = from_page(echo)
    assert answer.status_code == 403
    assert f"{SHOP!r} to configure(cors_origins=[...])" in answer.json()["detail"]
    assert "access-control-allow-origin" not in answer.headers
    assert stored_traces() == []


@pytest.mark.parametrize("typed", [SHOP, "HTTPS://Shop.Example:443/", f"http://a.example, {SHOP}"])
def test_origins_are_read_as_people_type_them(echo, monkeypatch, typed):
    monkeypatch.setenv("GREAT_AI_CORS_ORIGINS", typed)
    configure()
    assert from_page(echo).headers["access-control-allow-origin"] == SHOP


@pytest.mark.parametrize("typed", ["shop.example", f"{SHOP}/basket", "https://*.example"])
def test_what_is_not_an_origin_is_refused_with_an_example(typed):
    with pytest.raises(ValueError, match=r"not an origin.*https://app\.example"):
        configure(cors_origins=[typed])


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/traces"),
        ("GET", "/traces/x"),
        ("DELETE", "/traces/x"),
        ("GET", "/quality"),
        ("GET", "/metrics"),
        ("GET", "/dashboard/"),
    ],
)
def test_traces_and_monitoring_stay_closed_to_a_listed_page(echo, method, path):
    configure(cors_origins=[SHOP])
    preflight = from_page(echo, "OPTIONS", path, **{"Access-Control-Request-Method": method})
    for answer in (from_page(echo, method, path), preflight):
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers


def test_behind_starlettes_middleware_the_setting_decides(echo):
    app = CORSMiddleware(echo.app, allow_origins=[SHOP], allow_methods=["*"])
    assert "cors_origins" in from_page(app).json()["detail"]

    configure(cors_origins=[SHOP])
    answer = from_page(app)
    assert answer.status_code == 200
    assert answer.headers.get_list("access-control-allow-origin") == [SHOP]


@pytest.fixture
def other_site(tmp_path):
    Path("index.html").write_text('<link rel="icon" href="data:,">A shop')
    site = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=site.serve_forever).start()
    yield f"http://localhost:{site.server_port}"
    site.shutdown()
    site.server_close()


PREDICT_THEN_GIVE_FEEDBACK = """async url => {
    const headers = {
        "Content-Type": "application/json", "Authorization": "Bearer k", "X-Request-ID": "r-1",
    };
    const send = (method, path, body) =>
        fetch(url + path, {method, headers, body: JSON.stringify(body)});
    const answer = await send("POST", "/predict", {name: "a"});
    const trace = await answer.json();
    const feedback = await send("PUT", `/traces/${trace.trace_id}/feedback`, {feedback: "Hi"});
    const refused = await send("POST", "/predict", {});
    return [trace.output, answer.headers.get("X-Request-ID"), feedback.status, refused.status];
}"""


def test_a_real_page_predicts_and_gives_feedback_with_a_key(serve, new_page, other_site):
    env = {"GREAT_AI_CORS_ORIGINS": other_site, "GREAT_AI_API_KEY": "k"}
    server = serve(GREETER, "--no-reload", env=env)
    page = new_page(expected_statuses=[422])
    page.goto(other_site)

    assert page.evaluate(PREDICT_THEN_GIVE_FEEDBACK, server.url) == ["Hello, a!", "r-1", 202, 422]
    assert [trace.feedback for trace in stored_traces()] == ["Hi"]
