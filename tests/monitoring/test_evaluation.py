import asyncio

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score

from great_ai import (
    GreatAI,
    Limits,
    ProbabilityOutput,
    add_ground_truth,
    configure,
    monitor,
    parameter,
    promote_model,
    runtime,
    save_model,
    use_model,
)
from great_ai.evaluation.comparison import compare
from great_ai.evaluation.differences import sign_test
from great_ai.prediction.function import function_of
from great_ai.tracing.query import Query


def add_tests(inputs, expected, **options):
    add_ground_truth(inputs, expected, train_split_ratio=0, test_split_ratio=1, **options)


def stored_predictions():
    return runtime.current().stores.traces.count(Query(tags=("online",)))


@pytest.fixture
def is_large():
    """Version 0 is wrong on 20 of the 100 examples, and version 1 on another two."""
    save_model(30, "threshold")
    save_model(52, "threshold")
    promote_model("threshold", 0)
    add_tests(range(100), [x >= 50 for x in range(100)])

    @GreatAI.create
    @use_model("threshold", version="production")
    def is_large(x: int, model: int) -> bool:
        return x >= model

    return is_large


def test_other_versions_are_scored_without_touching_what_is_served(is_large):
    is_large(40)
    assert is_large.evaluate().metrics["accuracy"] == 0.8
    report = is_large.evaluate(models={"threshold": "latest"})
    assert (report.metrics["accuracy"], report.models) == (0.98, ["threshold:1"])
    assert repr(report) == "<Evaluation accuracy=0.98, macro_f1=0.98 on 100 examples>"
    assert (stored_predictions(), len(runtime.current().caches[function_of(is_large)])) == (1, 1)
    assert is_large(41).output is True


def test_a_nested_function_gets_the_version_too_and_stores_nothing(is_large):
    @GreatAI.create
    def outer(x: int) -> bool:
        return is_large(x).output

    assert outer.evaluate(models={"threshold": 1}).metrics["accuracy"] == 0.98
    assert stored_predictions() == 0


def test_a_model_that_is_unused_or_absent_is_an_error(is_large):
    save_model(1, "spare")
    with pytest.raises(ValueError, match="does not use the model 'spare'"):
        is_large.evaluate(models={"spare": 0})
    with pytest.raises(FileNotFoundError, match="no version 7"):
        is_large.evaluate(models={"threshold": 7})


def test_only_matching_ground_truth_counts_and_none_is_an_error(any_store):
    @GreatAI.create
    def shout(text: str) -> str:
        return text.upper()

    add_ground_truth(["a"], ["wrong"])
    add_tests(["a"], ["wrong"], function="another")
    with pytest.raises(ValueError, match=r"No ground truth for shout\(\) has the tags \['test'\]"):
        shout.evaluate()
    add_tests(["a"], ["A"], function=shout)
    add_tests(["b", "c"], ["B", 7], tags="new")

    report = shout.evaluate()
    assert (report.samples, report.unfit, report.metrics["accuracy"]) == (2, 1, 1)
    assert shout.evaluate(["test", "new"]).samples == 1


@pytest.mark.parametrize("is_async", [False, True])
def test_batches_run_in_order_inside_a_running_loop(is_async):
    sizes = []

    def double(x: list[int]) -> list[float]:
        sizes.append(len(x))
        return [2.0 * each for each in x]

    async def double_later(x: list[int]) -> list[float]:
        await asyncio.sleep(0.001)
        return double(x)

    async def in_a_notebook():
        return GreatAI.create(max_batch_size=4)(double_later if is_async else double).evaluate()

    add_tests(range(10), range(0, 20, 2))
    assert asyncio.run(in_a_notebook()).metrics == {"mae": 0, "rmse": 0, "r2": 1}
    assert sizes == [4, 4, 2]


def test_calls_of_an_async_function_overlap():
    arrived = asyncio.Barrier(3)

    @GreatAI.create
    async def meet(x: str) -> str:
        await asyncio.wait_for(arrived.wait(), 30)
        return x

    add_tests([*"abc"], [*"abc"])
    assert meet.evaluate().metrics["accuracy"] == 1


@pytest.mark.parametrize(
    ("right", "metric", "value"),
    [("a", "accuracy", 0.5), (4.0, "mae", 2), (set(), "f1", 0), ({"a": 1}, "exact_match", 0.5)],
)
def test_failures_and_refusals_count_against_every_kind_of_score(right, metric, value):
    @GreatAI.create
    def predict(x: int):
        return [right, right][x]

    add_tests([0, 1, 2, "three"], [right] * 4)
    report = predict.evaluate()
    assert (report.samples, report.metrics[metric]) == (4, value)
    errors = [failure.error.partition(":")[0] for failure in report.failures]
    assert errors == ["IndexError", "ArgumentValidationError"]


def test_an_interrupt_is_no_failed_prediction():
    @GreatAI.create
    def predict(x):
        raise KeyboardInterrupt

    add_tests([1], [1])
    with pytest.raises(KeyboardInterrupt):
        predict.evaluate()


def test_stored_inputs_become_the_declared_types():
    class Options(BaseModel):
        scale: float

    @GreatAI.create
    def total(table: pd.DataFrame, weights: np.ndarray, options: Options, extra: int = 1) -> float:
        return float(table["a"] @ weights) * options.scale + extra

    frame = pd.DataFrame({"a": [1, 2]})
    rows = [
        {"table": table, "weights": [1, 1], "options": {"scale": "2"}, "unknown": 0}
        for table in (frame, frame.to_dict("records"))
    ]
    add_tests(rows, [7, 7])
    assert total.evaluate().metrics["mae"] == 0


def test_feedback_is_replayed_with_its_options_unless_an_argument_was_not_stored():
    configure(limits=Limits(max_value_bytes=100))

    @GreatAI.create
    def head(text: str, count: int = 1) -> str:
        return text[:count]

    @GreatAI.create
    @parameter("text", disable_logging=True)
    def secret(text: str) -> str:
        return text

    for trace in (head("abc", count=2), head("x" * 500), secret("s")):
        runtime.current().stores.traces.set_feedback(trace.trace_id, trace.output)

    report = head.evaluate("online")
    assert (report.samples, report.skipped, report.metrics["accuracy"]) == (1, 1, 1)
    with pytest.raises(ValueError, match="unlogged"):
        secret.evaluate("online")


def test_an_unlogged_value_is_in_no_report():
    save_model(True, "fails")
    save_model(False, "fails")

    @GreatAI.create
    @parameter("token", disable_logging=True)
    @use_model("fails")
    def check(token: str, user: str, model) -> bool:
        if model:
            raise KeyError(token)
        return True

    add_tests([{"token": "hunter2", "user": "ann"}], [True])
    compared = compare(
        function_of(check), runtime.current(), "test", models={}, against={"fails": 0}
    )
    assert compared.changes[0].input == {"user": "ann"}
    assert compared.baseline.failures[0].error == "KeyError"


@pytest.mark.parametrize("labels", [["a", "b"], [True, False], [0, 1]])
def test_scikit_learns_metrics_see_a_failure_as_a_wrong_label(labels):
    @GreatAI.create
    def predict(x: int):
        return labels[x]

    add_tests([0, 1, 2, 3], labels * 2)
    assert predict.evaluate(metrics={"own": accuracy_score}).metrics["own"] == 0.5


def test_own_metrics_can_score_what_fits_no_other():
    @GreatAI.create
    def rank(x: str):
        return {"ranking": [x, "z"]}

    def first_is_right(expected, outputs):
        return np.mean([e == o["ranking"][0] for e, o in zip(expected, outputs, strict=True)])

    add_tests(["a", "b"], ["a", "z"])
    with pytest.raises(ValueError, match="None of the 2 expected values fits"):
        rank.evaluate()
    with pytest.raises(ValueError, match="names and functions"):
        rank.evaluate(metrics=["accuracy"])
    assert rank.evaluate(metrics={"top": first_is_right}).metrics == {"top": 0.5}


def test_a_comparison_has_an_interval_and_the_changes_for_the_worse_first(is_large):
    compared = compare(
        function_of(is_large),
        runtime.current(),
        "test",
        models={"threshold": 1},
        against={"threshold": "production"},
    )
    gap = compared.differences["accuracy"]
    assert (gap.value, gap.verdict) == (pytest.approx(0.18), "better")
    assert (gap.low, gap.high) == pytest.approx((0.18 - 0.085, 0.18 + 0.085), abs=0.015)
    assert [(c.input, c.verdict) for c in compared.changes] == [
        (50, "worse"),
        (51, "worse"),
        *((x, "better") for x in range(30, 50)),
    ]


def compared_on(expected, old, new, metrics=None):
    save_model(list(old), "answers")
    save_model(list(new), "answers")
    add_tests(range(len(expected)), list(expected))

    @GreatAI.create
    @monitor(metrics=metrics)
    @use_model("answers")
    def predict(x: int, model):
        return model[x]

    versions = {"models": {"answers": 1}, "against": {"answers": 0}}
    return compare(function_of(predict), runtime.current(), "test", **versions)


def test_pairing_sees_a_small_steady_loss_among_large_errors():
    rng = np.random.default_rng(0)
    truth, errors = rng.normal(size=200), rng.exponential(10, 200)
    own = {"total": lambda expected, outputs: sum(outputs), "none": lambda expected, outputs: 0}
    gaps = compared_on(truth, truth + errors, truth + errors + 0.1, own).differences
    assert (gaps["mae"].low, gaps["mae"].high) == pytest.approx((0.1, 0.1))
    assert [gaps[name].verdict for name in ("mae", "total", "none")] == [
        "worse",
        "higher",
        "unclear",
    ]


@pytest.mark.parametrize(
    ("better", "worse", "verdict"), [(4, 0, "unclear"), (6, 0, "better"), (7, 1, "unclear")]
)
def test_a_verdict_takes_the_exact_paired_test(better, worse, verdict):
    old = "b" * better + "a" * worse + "bb" + "a" * 20 + "b" * 20
    new = "a" * better + "b" * worse + "cc" + "a" * 20 + "b" * 20
    compared = compared_on("a" * (len(old) - 20) + "b" * 20, old, new)
    assert compared.differences["accuracy"].verdict == verdict
    assert compared.differences["macro_f1"].verdict == "unclear"
    assert len(compared.changes) == better + worse + 2
    assert sign_test(better, worse) == pytest.approx(binomtest(better, better + worse).pvalue)


def test_surer_probabilities_are_better_though_no_label_changed():
    truth = [True, False] * 6
    old, new = ([{each: p, not each: 1 - p} for each in truth] for p in (0.6, 0.9))
    compared = compared_on(truth, old, new)
    verdicts = {name: gap.verdict for name, gap in compared.differences.items()}
    assert (verdicts["log_loss"], verdicts["auc"], compared.changes) == ("better", "unclear", [])


def test_the_metrics_of_monitor_and_of_the_call_both_get_the_probabilities():
    def doubt(expected, outputs):
        return sum(1 - o.probabilities[e] for e, o in zip(expected, outputs, strict=True))

    @GreatAI.create
    @monitor(metrics={"doubt": doubt, "broken": lambda expected, outputs: 1 / 0})
    def predict(x: float) -> ProbabilityOutput:
        return ProbabilityOutput({0: 1 - x, 1: x})

    add_tests([0.25, 0.5], [0, 1])
    report = predict.evaluate(metrics={"again": doubt})
    assert [report.metrics[name] for name in ("auc", "doubt", "again")] == [1, 0.75, 0.75]
    assert report.problems == {"broken": "It raised ZeroDivisionError: division by zero"}
    assert report.intervals["auc"][0] < 0.5


def test_a_failure_is_worded_as_its_trace_would_be():
    class UnprintableError(Exception):
        def __str__(self):
            raise RuntimeError

    @GreatAI.create
    def predict(x: int):
        if x:
            raise UnprintableError
        return "a"

    add_tests([0, 1], ["a", "a"])
    assert [failure.error for failure in predict.evaluate().failures] == ["UnprintableError"]
