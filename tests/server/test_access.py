import pytest

from great_ai import GreatAI
from tests.server.in_process import ask
from tests.server.running import GREETER, great_ai, write_app
from tests.stored import stored_traces

OPEN = ["GET /health", "GET /ready"]
CLIENTS = [
    "POST /predict",
    "GET /version",
    "GET /docs",
    "GET /openapi.json",
    "PUT /traces/1/feedback/",
]
ADMINS = [
    "POST /traces",
    "GET /traces/1",
    "DELETE /traces/feedback",
    "GET /metrics",
    "GET /quality",
    "GET /drift",
    "GET /",
    "GET /dashboard/",
    "POST /dashboard/_dash-update-component",
    "GET /unknown",
]


def opened(**options):
    function = GreatAI.create(lambda: 1)
    statuses = {
        r: ask(function, *r.split(), **options).status_code for r in OPEN + CLIENTS + ADMINS
    }
    return [route for route, status in statuses.items() if status not in (401, 403)]


def bearer(key):
    return {"headers": {"authorization": f"Bearer {key}"}}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, OPEN),
        (bearer("wrong"), OPEN),
        ({"headers": {"authorization": "Basic ???"}}, OPEN),
        ({"auth": ("admin-key", "")}, OPEN),
        (bearer("client-key"), OPEN + CLIENTS),
        ({"auth": ("", "client-key")}, OPEN + CLIENTS),
        (bearer("admin-key"), OPEN + CLIENTS + ADMINS),
        ({"auth": ("anyone", "admin-key")}, OPEN + CLIENTS + ADMINS),
    ],
)
def test_what_each_key_opens(monkeypatch, options, expected):
    monkeypatch.setenv("GREAT_AI_API_KEY", "client-key")
    monkeypatch.setenv("GREAT_AI_ADMIN_KEY", "admin-key")
    assert opened(**options) == expected


def test_a_key_that_is_not_set_is_not_the_empty_key(monkeypatch):
    monkeypatch.setenv("GREAT_AI_API_KEY", "client-key")
    monkeypatch.setenv("GREAT_AI_ADMIN_KEY", "")
    assert opened(auth=("", "")) == OPEN
    assert ask(GreatAI.create(lambda: 1), "GET", "/docs").headers["www-authenticate"][:5] == "Basic"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://test"}, 200),
        ({"origin": "https://proxy.example", "sec-fetch-site": "same-origin"}, 200),
        ({"origin": "http://test:3000"}, 403),
        ({"origin": "http://other.example", "sec-fetch-site": "cross-site"}, 403),
        ({"origin": "http://other.example", "sec-fetch-site": "same-site"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_another_sites_page_changes_nothing(headers, status):
    response = ask(GreatAI.create(lambda: 1), "POST", "/predict", json={}, headers=headers)
    assert (response.status_code, len(stored_traces())) == (status, status == 200)


def test_without_a_key_only_loopback_and_listed_host_names_are_admitted(serve):
    def admitted(server):
        hosts = [
            "localhost:1",
            "[::1]:2",
            "models.example:3",
            "rebound.example",
            "127.0.0.1.example",
        ]
        return [server.get("/version", headers={"host": host}).is_success for host in hosts]

    guarded = serve(GREETER, env={"GREAT_AI_ALLOWED_HOSTS": "a.example, Models.example"})
    assert admitted(guarded) == [True, True, True, False, False]
    assert all(admitted(serve(GREETER, "--no-auth")))


def test_serve_refuses_other_machines_without_a_key():
    result = great_ai("serve", write_app(GREETER), "--host", "0.0.0.0")
    assert result.returncode == 1
    assert "GREAT_AI_API_KEY" in result.stderr
    assert "--no-auth" in result.stderr
