"""`add_feedback`, `rate` and their routes."""

import json

import numpy as np
import pandas as pd
import pytest

from great_ai import (
    GreatAI,
    Limits,
    RouteConfig,
    Service,
    add_feedback,
    configure,
    monitor,
    query_ground_truth,
    rate,
    runtime,
)
from great_ai.errors import StorageError, UnsupportedError
from great_ai.feedback import matching
from great_ai.tracing.query import Query
from great_ai.tracing.removal import prune
from tests.server.in_process import ask
from tests.tracing.stores import DictDriver, eventually
from tests.tracing.test_extended_fields import ReleasedDriver


def wrapped(name="risk"):
    def f(order: int | str, amount: float = 0) -> bool:
        return amount > 0

    f.__name__ = name
    return GreatAI.create(monitor(external_id="order")(f))


def feedback():
    return [each["feedback"] for each in runtime.current().stores.traces.select(Query())]


def test_labels_join_by_either_kind_of_id_and_a_repeat_is_harmless(driver):
    configure(tracing_database_factory=lambda: driver)
    risk = wrapped()
    last = [risk(7), risk(7), risk("007"), risk(8), risk(9)][-1]
    labels = {7.0: True, "007": False, last.trace_id: np.True_, 70: True, "8.0": True}

    for _ in range(2):
        report = add_feedback(labels)
        assert (report.matched, report.unmatched) == (3, [70, "8.0"])
        assert (report.calls, report.replaced) == (4, 0)
        assert feedback() == [True, True, False, None, True]
    assert add_feedback(pd.Series({7: False, 8: False})).replaced == 2
    assert [trace.feedback for trace in query_ground_truth()] == [False] * 4 + [True]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({2: None}, "2 has no label"),
        ({"unknown": float("nan")}, "'unknown' has no label"),
        ({None: True}, "None is no id"),
        ({"": True}, "'' is no id"),
        ({"1": False}, "1 and '1' are one id, but have different labels: True and False"),
        ({2: object()}, "The label of 2: it holds an object that cannot be stored"),
        ({2: "x" * 2000}, "over the 1,000 of Limits.max_value_bytes"),
    ],
)
def test_one_bad_label_stores_none(bad, message):
    configure(limits=Limits(max_value_bytes=1000))
    risk = wrapped()
    risk(1), risk(2)
    with pytest.raises(ValueError, match="No label was stored") as caught:
        add_feedback({1: True} | bad)
    assert message in str(caught.value)
    assert feedback() == [None, None]


def test_a_call_that_is_named_twice_needs_one_label():
    trace = wrapped()(1)
    with pytest.raises(ValueError, match="name one call, but have different labels"):
        add_feedback({1: True, trace.trace_id: False})
    assert add_feedback({1: True, trace.trace_id: True}).calls == 1


def test_a_frame_or_a_list_is_refused_with_advice():
    for labels in (pd.DataFrame({"id": [1], "label": [True]}), [(1, True)]):
        with pytest.raises(TypeError, match="set_index"):
            add_feedback(labels)


def test_an_id_of_two_functions_needs_the_function():
    risk, price = wrapped(), wrapped("price")
    risk(1), price(1), price(2)
    with pytest.raises(ValueError, match="has calls of price and risk"):
        add_feedback({2: True, 1: True})
    assert feedback() == [None, None, None]
    assert add_feedback({1: True, 2: True}, function=risk).unmatched == [2]
    assert add_feedback({1: False}, function="price").matched == 1
    assert feedback() == [True, False, None]


class Flaky(DictDriver):
    is_down = False

    def save(self, document):
        if self.is_down:
            raise ConnectionError
        return super().save(document)


def test_labels_wait_for_their_calls_to_leave_the_spool(monkeypatch):
    driver = Flaky()
    configure(tracing_database_factory=lambda: driver)
    risk = wrapped()
    risk(1), risk(2)
    driver.is_down = True
    trace = risk(1)

    monkeypatch.setattr(matching, "_SPOOL_SECONDS", 0)
    with pytest.raises(StorageError, match="still on their way"):
        add_feedback({1: True, 2: True})
    with pytest.raises(StorageError, match="on its way"):
        rate(trace.trace_id, True)
    assert feedback() == [None, None]
    assert add_feedback({2: False}).matched == 1  # other calls' waiting is no obstacle

    monkeypatch.setattr(matching, "_SPOOL_SECONDS", 60)
    driver.is_down = False
    assert add_feedback({1: True}).calls == 2
    eventually(lambda: not runtime.current().stores.recorder.status().is_degraded)


class NarrowDriver(ReleasedDriver):
    def update(self, id, new_version):
        self.delete(id)
        self.save(new_version)


def test_a_released_driver_says_what_it_cannot_keep():
    configure(tracing_database_factory=NarrowDriver)
    trace = wrapped()(1)
    assert add_feedback({trace.trace_id: True}).matched == 1
    with pytest.raises(UnsupportedError, match=r"does not keep Trace\.external_id"):
        add_feedback({1: True})
    with pytest.raises(UnsupportedError, match=r"does not keep Trace\.rating"):
        rate(trace.trace_id, False)


def test_the_route_labels_its_own_functions_and_quality_follows():
    risk, price, foreign = wrapped(), wrapped("price"), wrapped("foreign")
    risk(1, 5), risk(2), price(1), foreign(2), foreign(3)
    service = Service(risk, price)

    def post(query, *labels):
        body = [{"id": id, "feedback": label} for id, label in labels]
        return ask(service, "POST", f"/feedback{query}", json=body)

    assert "Name the function" in post("", (1, True)).json()["detail"][0]["msg"]
    assert post("?function=foreign", (3, True)).status_code == 404
    assert post("", (2, True), (3, True)).json() == {"matched": 1, "unmatched": [3]}
    assert post("?function=risk", ("1", True)).json() == {"matched": 1, "unmatched": []}
    assert post("").json() == {"matched": 0, "unmatched": []}
    assert feedback() == [True, True, None, None, None]
    assert ask(service, "GET", "/quality").json()["metrics"]["accuracy"] == 0.5
    post("", (2, False))
    assert ask(service, "GET", "/quality").json()["metrics"]["accuracy"] == 1


@pytest.mark.parametrize(
    ("item", "place", "message"),
    [
        ({"id": 2}, ["body", 1, "feedback"], "Field required"),
        ({"feedback": True}, ["body", 1, "id"], "Field required"),
        ([2, True], ["body", 1], "an object with id and feedback"),
        ({"id": 2, "feedback": None}, ["body"], "2 (item 1) has no label"),
        ({"id": [2], "feedback": True}, ["body"], "[2] (item 1) is no id"),
        ({"id": 1, "feedback": False}, ["body"], "1 (item 0) and 1 (item 1) are one id"),
    ],
)
def test_the_route_refuses_a_bad_item(item, place, message):
    risk = wrapped()
    risk(1)
    reply = ask(risk, "POST", "/feedback", json=[{"id": 1, "feedback": True}, item])
    [problem] = reply.json()["detail"]
    assert (reply.status_code, problem["loc"]) == (422, place)
    assert message in problem["msg"]
    assert feedback() == [None]


def test_half_a_character_in_a_request_still_gets_its_answer():
    risk = wrapped()
    reply = ask(risk, "POST", "/feedback", content=r'[{"id": "a\ud800", "feedback": 1}]')
    assert reply.json() == {"matched": 0, "unmatched": ["a?"]}
    assert ask(risk, "PUT", "/traces/a/rating", content=r'{"\ud800": 1}').status_code == 422


def test_the_route_takes_only_a_list():
    reply = ask(wrapped(), "POST", "/feedback", json={"1": True})
    assert (reply.status_code, reply.json()["detail"][0]["type"]) == (422, "list_type")


def test_labels_need_the_admin_key_and_ratings_are_open_to_allowed_pages(monkeypatch):
    monkeypatch.setenv("GREAT_AI_API_KEY", "client")
    monkeypatch.setenv("GREAT_AI_ADMIN_KEY", "admin")
    configure(cors_origins=["https://shop.example"])
    risk = wrapped()
    rating = f"/traces/{risk(1).trace_id}/rating"

    def status(method, path, body, key, **headers):
        headers["Authorization"] = f"Bearer {key}"
        return ask(risk, method, path, json=body, headers=headers).status_code

    assert [status("POST", "/feedback", [], key) for key in ("no", "client", "admin")] == [
        401,
        403,
        200,
    ]
    assert status("POST", "/feedback", [], "admin", Origin="https://shop.example") == 403
    assert status("PUT", rating, {"value": 1}, "no") == 401
    assert status("PUT", rating, {"value": 1}, "client", Origin="https://shop.example") == 202
    assert status("PUT", rating, {"value": 1}, "client", Origin="https://other.example") == 403


def test_both_routes_follow_the_flag_of_feedback():
    configure(route_config=RouteConfig(feedback_endpoints_enabled=False))
    risk = wrapped()
    assert ask(risk, "POST", "/feedback", json=[]).status_code == 404
    rating = f"/traces/{risk(1).trace_id}/rating"
    assert ask(risk, "PUT", rating, json={"value": 1}).status_code == 404


def test_a_rating_is_shown_and_averaged_but_is_never_ground_truth():
    risk = wrapped()
    first, second, unrated = (risk(order).trace_id for order in range(3))
    rate(first, np.False_, "  Too strict. ")
    body = {"value": 0.5, "comment": "<b>Fine</b>"}
    assert ask(risk, "PUT", f"/traces/{second}/rating", json=body).status_code == 202

    trace = runtime.current().stores.driver.get(first)
    assert (trace.rating, trace.rating_comment, trace.feedback) == (False, "Too strict.", None)
    shown = ask(risk, "GET", f"/traces/{second}").json()
    assert (shown["rating"], shown["rating_comment"]) == (0.5, "<b>Fine</b>")
    assert "rating" not in ask(risk, "GET", f"/traces/{unrated}").json()
    assert query_ground_truth() == []
    quality = ask(risk, "GET", "/quality").json()
    assert (quality["samples"], quality["mean_rating"]) == (0, 0.25)


@pytest.mark.parametrize(
    "body",
    [
        {"value": 5},
        {"value": -0.1},
        {"value": "1"},
        {"value": None},
        {"value": float("nan")},
        {"value": True, "comment": 3},
        {"value": True, "comment": "x" * 10_001},
    ],
)
def test_a_bad_rating_is_refused(body):
    risk = wrapped()
    trace_id = risk(1).trace_id
    with pytest.raises(ValueError, match=r"^A (rating|comment) "):
        rate(trace_id, **body)
    reply = ask(risk, "PUT", f"/traces/{trace_id}/rating", content=json.dumps(body))
    assert (reply.status_code, reply.json()["detail"][0]["loc"]) == (422, ["body", [*body][-1]])
    assert "rating" not in ask(risk, "GET", f"/traces/{trace_id}").json()


def test_a_rating_needs_its_trace_and_its_own_keys():
    risk = wrapped()
    with pytest.raises(ValueError, match="There is no trace 'gone'"):
        rate("gone", True)
    assert ask(risk, "PUT", "/traces/gone/rating", json={"value": True}).status_code == 404
    for body in ({}, {"value": True, "coment": "Lost"}):
        assert ask(risk, "PUT", "/traces/gone/rating", json=body).status_code == 422


def test_a_rating_does_not_keep_a_trace_from_being_pruned():
    risk = wrapped()
    rate(risk(1).trace_id, True)
    rate(risk(2).trace_id, False)
    add_feedback({2: True})
    traces = runtime.current().stores.traces
    assert prune(traces, "9999") == 1
    assert traces.ratings(Query()) == (1, 0)
