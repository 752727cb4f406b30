from datetime import timedelta
from decimal import Decimal
from typing import Literal

import numpy as np
import pytest

from great_ai import (
    AnnotatedText,
    ClassificationOutput,
    GreatAI,
    LabeledToken,
    MultiLabelClassificationOutput,
    RegressionOutput,
    SequenceLabelingOutput,
    Span,
    add_ground_truth,
)
from tests.monitoring.history import call, monitor_of, store

CAT, DOG = ClassificationOutput("cat", 0.9), ClassificationOutput("dog", 0.6)
TEXT = AnnotatedText("a b c", [Span(0, 1, "x", 1), Span(2, 3, "y", 1)])
TOKENS = SequenceLabelingOutput([LabeledToken("t", tag, 1) for tag in "BEOS"])
HALF_FOUND = {"f1": 2 / 3, "precision": 0.5, "recall": 1}


def quality_of(pairs):
    store(call(output=output, feedback=feedback) for output, feedback in pairs)
    return monitor_of().quality(details=True)


@pytest.mark.parametrize(
    ("pairs", "metrics"),
    [
        ([(CAT, "cat"), (DOG, {"label": "cat"})], {"accuracy": 0.5, "macro_f1": 1 / 3}),
        ([(False, False), (True, "true"), (False, 0)], {"accuracy": 1, "macro_f1": 1}),
        ([("", ""), ("7", 7)], {"accuracy": 1, "macro_f1": 1}),
        (
            [(ClassificationOutput(1, 1), each) for each in ("1", 1.0, True)],
            {"accuracy": 1, "macro_f1": 1},
        ),
        (
            [(RegressionOutput(1), 0), (RegressionOutput(3.0), "4")],
            {"mae": 1, "rmse": 1, "r2": 0.75},
        ),
        ([(np.float32(2), 5), (2, {"value": 5})], {"mae": 3, "rmse": 3}),
        (
            [(0, 0), (1, 2)],
            {"accuracy": 0.5, "macro_f1": 1 / 3, "mae": 0.5, "rmse": 0.5**0.5, "r2": 0.5},
        ),
        ([(MultiLabelClassificationOutput([CAT, DOG]), ["cat"])], HALF_FOUND),
        ([([CAT, DOG], "cat"), ([], [])], HALF_FOUND),
        ([({1, 2}, [2])], HALF_FOUND),
        ([([], [])], {"f1": 1, "precision": 1, "recall": 1}),
        ([(TEXT, [{"start": 0, "end": 1, "label": "x"}])], HALF_FOUND),
        ([(TEXT, [[0, 1, "x"]])], HALF_FOUND),
        ([([TEXT, TEXT], [TEXT, AnnotatedText("a", [])])], HALF_FOUND),
        ([(TOKENS, ["B", "I", "O", "O"])], HALF_FOUND),
        ([(TOKENS, ["S", "O", "O", "S"])], {"f1": 0.5, "precision": 0.5, "recall": 0.5}),
        ([(TOKENS, ["S"] * 4)], {"f1": 1 / 3, "precision": 0.5, "recall": 0.25}),
        ([(["E"], ["S"])], {"f1": 0, "precision": 0, "recall": 0}),
        ([(np.array([*"aab"]), [*"bba"]), (np.array([*"ab"]), [*"ab"])], {"exact_match": 0.5}),
        ([([CAT, CAT, DOG], ["cat", "cat", "dog"]), ([CAT], [DOG])], {"exact_match": 0.5}),
        ([([{"label": "a", "score": 0.7}] * 2, ["a", "a"])], {"exact_match": 1}),
        ([(("cat", 0.5), ["dog", 0.5]), (("cat", 1), ["cat", 1])], {"exact_match": 0.5}),
        (
            [(np.array([1, 2]), [1, 2]), ((1, 2), [2, 1])],
            {"f1": 1, "precision": 1, "recall": 1, "exact_match": 0.5},
        ),
        ([({"a": 1, "b": [2]}, {"b": [2], "a": 1})], {"exact_match": 1}),
    ],
)
def test_the_kind_of_output_decides_the_metrics(pairs, metrics):
    quality = quality_of(pairs)
    assert quality.metrics == pytest.approx(metrics)
    assert (quality.samples, quality.unfit) == (len(pairs), 0)


@pytest.mark.parametrize(
    ("output", "unfit"),
    [
        (CAT, [True, 5, ["cat"], {"stars": 2}]),
        (2.5, [True, "wrong", [1], float("nan"), 10**400]),
        (TEXT, ["x", [{"start": 0}], 3]),
        (["a"], [3, [["a"]]]),
        ({"a": 1}, ["good", 4]),
    ],
)
def test_feedback_that_does_not_fit_is_counted_apart(output, unfit):
    quality = quality_of((output, feedback) for feedback in [output, *unfit])
    assert (quality.samples, quality.unfit) == (1, len(unfit))


@pytest.mark.parametrize(
    ("annotation", "kind"), [(Literal[0, 2] | None, "labels"), (float, "numbers")]
)
def test_the_return_type_tells_classes_from_amounts(annotation, kind):
    @GreatAI.create
    def predict(x) -> annotation: ...

    store([call(output=2, feedback=0)])
    assert monitor_of(predict).quality().kind == kind


def test_decimals_are_amounts():
    @GreatAI.create
    def predict(x) -> Decimal: ...

    store([call(output=Decimal("3.50"), feedback=3)])
    assert monitor_of(predict).quality().metrics == {"mae": 0.5, "rmse": 0.5}


def test_an_explanation_need_not_be_data_but_an_output_must():
    quality = quality_of([(ClassificationOutput("cat", 1, object()), "cat"), (object(), "cat")])
    assert (quality.samples, quality.unfit, quality.metrics["accuracy"]) == (1, 1, 1)


def test_the_confusion_matrix_has_the_truth_in_rows_and_failures_in_a_column():
    quality = quality_of([(CAT, "cat"), (CAT, "dog"), (CAT, "dog"), (None, "cat")])
    assert quality.details.confusion.labels == ["cat", "dog", "(no answer)"]
    assert quality.details.confusion.counts == [[1, 0, 1], [2, 0, 0], [0, 0, 0]]
    assert quality.metrics["accuracy"] == 0.25


def test_rare_labels_are_joined_and_free_text_has_no_matrix():
    assert quality_of((f"text {i}", f"text {i}") for i in range(30)).details.confusion is None
    confusion = quality_of(
        (f"text {i % 30}", f"text {i % 30}") for i in range(90)
    ).details.confusion
    assert (len(confusion.labels), confusion.labels[-1]) == (21, "(other)")
    assert confusion.counts[-1][-1] == 40


def test_scores_by_time_and_version_leave_out_uploads_and_other_functions(any_store):
    def version(number, ago, right, wrong):
        models = [{"key": "pets", "version": number}]
        said = ["cat"] * right + ["dog"] * wrong
        store(call(ago=ago, models=models, output=each, feedback="cat") for each in said)

    version(9, ago=7200, right=1, wrong=3)
    version(10, ago=60, right=2, wrong=0)
    store([call(output="cat"), call(function="another", output="cat", feedback="dog")])
    add_ground_truth([1], ["cat"], function="predict")
    add_ground_truth([1], ["cat"], function="predict", tags="online")
    monitor = monitor_of()

    quality = monitor.quality(details=True)
    assert (quality.samples, quality.with_feedback, quality.metrics["accuracy"]) == (6, 6, 0.5)
    by_version = [(n, s.samples, s.metrics["accuracy"]) for n, s in quality.by_version.items()]
    assert by_version == [("pets:9", 4, 0.25), ("pets:10", 2, 1)]
    assert [s.metrics["accuracy"] for s in quality.details.over_time if s.samples] == [0.25, 1]
    assert list(monitor.quality(timedelta(hours=1)).by_version) == ["pets:10"]


def test_all_of_much_feedback_is_scored():
    store(call(ago=i, output="a" if i < 1501 else "b", feedback="a") for i in range(6000))
    quality = monitor_of().quality()
    assert (quality.samples, quality.metrics["accuracy"]) == (6000, 1501 / 6000)


def test_a_regressors_errors_are_all_counted_and_some_are_drawn():
    pairs = [(100 + i + error, 100.0 + i) for i, error in enumerate([-2, 0, 0, 1] * 300)]
    errors = quality_of([*pairs, (1e9, 0.0), (None, 5.0)]).details.errors
    bars = {at: n for at, n in zip(errors.middles, errors.counts, strict=True) if n}
    assert bars == {-2: 300, 0: 600, 1: 300, 15: 1}
    assert (len(errors.expected), errors.expected[0], errors.predicted[0]) == (1000, 100, 98)


def test_an_array_that_is_kept_apart_from_its_trace_is_still_compared():
    mask = np.arange(5000)
    assert quality_of([(mask, mask), (mask, mask + 1)]).metrics["exact_match"] == 0.5


@pytest.mark.usefixtures("any_store")
def test_a_refused_call_and_one_whose_caller_left_are_no_mistakes():
    refused = call(exception="ArgumentValidationError: x", feedback="cat")
    left = call(exception="CancelledError", status="cancelled", feedback="cat")
    failed = call(exception="ValueError: x", feedback="cat")
    store([refused, left, failed, call(output="cat", feedback="cat")])
    quality = monitor_of().quality()
    assert (quality.samples, quality.unfit, quality.metrics["accuracy"]) == (2, 0, 0.5)
