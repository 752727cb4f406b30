import numpy as np
import pytest

from great_ai import (
    AnnotatedText,
    ClassificationOutput,
    GreatAI,
    LabeledToken,
    RegressionOutput,
    Span,
)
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
