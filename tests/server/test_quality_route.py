from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel

from great_ai import GreatAI, add_feedback, forget, monitor, parameter, rate
from great_ai.server.http.flask_app import create_flask_app
from great_ai.server.http.routes import ROUTES
from tests.monitoring.history import call, store
from tests.test_docs import save_files_of

DAY = 86_400


class Row(BaseModel):
    region: str | None
    age: int


def client_of(**monitoring):
    @GreatAI.create
    @monitor(**monitoring)
    @parameter("token", disable_logging=True)
    def predict(row: Row, token: str = "") -> str: ...

    return create_flask_app(ROUTES, predict.app._state).test_client()


def judged(region, feedback, *, age=30, ago=1, **fields):
    row = Row(region=region, age=age)
    return call(arguments={"row": row}, output="yes", feedback=feedback, ago=ago, **fields)


def accuracies(groups):
    return {name: (each["samples"], each["metrics"]["accuracy"]) for name, each in groups.items()}


def test_the_released_answer_has_no_new_field():
    store([judged("north", "yes")])
    score = {"samples": 1, "metrics": {"accuracy": 1, "macro_f1": 1}}
    report = client_of().get("/quality").json
    assert {**score, "by_version": {"no model": score}}.items() <= report.items()
    assert not report.keys() & {"by", "by_segment", "intervals", "problems", "mean_rating"}


def test_segments_are_declared_or_asked_for():
    store([judged("north", "yes"), judged("north", "no", age=40), judged(None, "yes")])
    client = client_of(segments="row.region")

    report = client.get("/quality").json
    assert report["by"] == "row.region"
    assert accuracies(report["by_segment"]) == {"north": (2, 0.5), "(missing)": (1, 1)}
    assert report["by_segment"]["north"].keys() == {"samples", "metrics"}
    by_age = client.get("/quality?by=row.age").json["by_segment"]
    assert accuracies(by_age) == {"30": (2, 1), "40": (1, 0)}


def test_the_answer_says_how_many_values_it_joined():
    store(judged(f"region {number}", "yes") for number in range(103))
    report = client_of().get("/quality?by=row.region").json
    assert (report["values_in_other"], report["by_segment"]["(other)"]["samples"]) == (3, 3)


def test_a_period_is_of_the_calls_and_has_their_ratings():
    old, new = judged("north", "no", ago=10 * DAY), judged("north", "yes", ago=DAY)
    unlabelled = judged("north", None, ago=DAY)
    store([old, new, unlabelled])
    for trace, value in [(old, False), (new, True), (unlabelled, 0.5)]:
        rate(trace.trace_id, value)
    client = client_of()

    def asked(**query):
        report = client.get("/quality", query_string=query).json
        return report["samples"], report["metrics"].get("accuracy"), report.get("mean_rating")

    assert asked() == (2, 0.5, 0.5)
    assert asked(since="7d") == (1, 1, 0.75)
    assert asked(until=(datetime.now(UTC) - timedelta(days=7)).isoformat()) == (1, 0, 0)
    assert asked(since=old.created, until=old.created) == (1, 0, 0)
    assert asked(since="2999-01-01") == (0, None, None)


def test_intervals_come_on_request():
    store(judged("north", "yes" if number < 9 else "no") for number in range(12))
    store([judged("north", ["does not fit"])])
    report = client_of().get("/quality?by=row.region&intervals=true").json
    for score in (report, report["by_segment"]["north"], report["by_version"]["no model"]):
        assert score["intervals"]["accuracy"] == pytest.approx([0.45, 0.93], abs=0.03)
    assert report["unscored"] == 1


def test_a_metric_that_fails_is_named():
    store([judged("north", "yes")])
    report = client_of(metrics={"cost": lambda expected, outputs: 1 / 0}).get("/quality").json
    assert "ZeroDivisionError" in report["problems"]["cost"]
    assert report["metrics"] == {"accuracy": 1, "macro_f1": 1}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("by", "row.regoin", "it has region, age"),
        ("by", "region", "there is no parameter 'region'"),
        ("by", "row", "not a path"),
        ("by", "row.age.years", "int has no fields"),
        ("by", "token", "out of its traces"),
        ("by", "row" + ".x" * 2000, "at most 300"),
        ("since", "last week", "an age such as"),
        ("intervals", "perhaps", "boolean"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(name, value, words):
    response = client_of().get("/quality", query_string={name: value})
    [problem] = response.json["detail"]
    assert (response.status_code, problem["loc"]) == (422, ["query", name])
    assert words in problem["msg"]


def test_the_guides_service_follows_what_another_process_does_to_many_labels(serve):
    def loan(number):
        arguments = {"loan": {"region": "north", "income": number}}
        output = {False: 0.3, True: 0.7}
        fields = {"external_id": str(number), "subject": f"customer {number}", "feedback": True}
        return call(function="defaults", arguments=arguments, output=output, **fields)

    def right_and_all():
        [(samples, accuracy)] = accuracies(server.get("/quality").json()["by_segment"]).values()
        return round(samples * accuracy), samples

    store(map(loan, range(4100)))
    save_files_of("guides/quality.md")
    server = serve()
    assert right_and_all() == (4100, 4100)
    add_feedback({"7": False, "2500": False, "4099": False})
    assert right_and_all() == (4097, 4100)
    assert forget("customer 7") == 1
    assert right_and_all() == (4097, 4099)
