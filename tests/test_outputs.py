import json

import numpy as np
import pytest

from great_ai import (
    AnnotatedText,
    ClassificationOutput,
    GreatAI,
    LabeledToken,
    ProbabilityOutput,
    RegressionOutput,
    Span,
)
from great_ai.values.wire import to_plain
from tests.stored import stored_traces


@pytest.mark.parametrize(
    ("given", "kept"), [(1, 1), ("1", "1"), (True, True), (np.int64(1), 1), (np.str_("a"), "a")]
)
def test_a_label_keeps_its_type(given, kept):
    label = ClassificationOutput(label=given, confidence=np.float32(0.5)).label
    assert (type(label), label) == (type(kept), kept)


def test_a_value_is_not_truncated():
    assert RegressionOutput(value=3.75).value == RegressionOutput(np.float32(3.75)).value == 3.75


def test_fields_can_be_given_in_order():
    assert Span(0, 2, "x", 0.5) == Span(start=0, end=2, label="x", confidence=0.5)
    assert len({ClassificationOutput("a", 1, ["why"]), ClassificationOutput("a", 1, ["why"])}) == 1
    with pytest.raises(TypeError, match="at most 2"):
        RegressionOutput(1, 2, 3)


def test_spans_must_lie_in_the_text():
    with pytest.raises(ValueError, match="before its start"):
        Span(2, 1, "x", 1)
    with pytest.raises(ValueError, match="past the text"):
        AnnotatedText("ab", [Span(0, 3, "x", 1)])
    with pytest.raises(ValueError, match="tag"):
        LabeledToken("a", "X", 1)


def test_pytorchs_values_are_data():
    import torch

    scores = torch.tensor([0.25, 0.75], requires_grad=True) * 1
    classify = GreatAI.create(lambda: ClassificationOutput(scores.argmax(), 1, scores))
    assert repr(classify().output.label) == "1"
    assert classify().output.explanation is not scores
    assert stored_traces()[0].output["explanation"].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    "labels", [["no", "yes"], ["0", "1"], [0, 1], [False, True], np.array([3, 7]), [0.0, 1.0]]
)
def test_the_labels_of_probabilities_keep_their_type_in_the_store_and_as_json(labels):
    @GreatAI.create
    def predict() -> ProbabilityOutput:
        return ProbabilityOutput(dict(zip(labels, np.float32([0.25, 0.75]), strict=True)))

    output = predict().output
    plain = np.array(labels).tolist()
    assert (repr(output.label), output.confidence) == (repr(plain[1]), 0.75)
    stored = stored_traces()[0].output
    for copy in (stored, to_plain(output), json.loads(output.model_dump_json())):
        assert repr([*ProbabilityOutput.model_validate(copy).probabilities]) == repr(plain)


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [
        ({}, "at least 1"),
        ({"a": 0.7, "b": 0.7}, "add up to 1.4"),
        ({"a": 0.2, "b": 0.2}, "add up to 0.4"),
        ({"a": 1.5, "b": -0.5}, "less than or equal to 1"),
        ({"a": float("nan"), "b": 1}, "probabilities.a"),
        ({"a": 0.5, 1: 0.5}, "all text"),
        ([0.5, 0.5], "dictionary"),
    ],
)
def test_what_is_no_distribution_is_refused(probabilities, message):
    with pytest.raises(ValueError, match=message):
        ProbabilityOutput(probabilities)


def test_rounded_probabilities_are_kept_and_the_first_of_equals_is_the_label():
    output = ProbabilityOutput({"c": 0.33, "a": 0.33, "b": 0.33}, "why")
    assert (output.label, output.confidence, output.explanation) == ("c", 0.33, "why")
    assert ProbabilityOutput({0: 0.9, 1: 0.1, 2: 1 - 0.9 - 0.1}).probabilities[2] == 0
