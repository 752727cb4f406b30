import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from great_ai import (
    AnnotatedText,
    ClassificationOutput,
    LabeledToken,
    MultiLabelClassificationOutput,
    ProbabilityOutput,
    RegressionOutput,
    SequenceLabelingOutput,
    Span,
)
from great_ai.dashboard.drawing.brief import brief
from great_ai.dashboard.drawing.highlights import stretches
from great_ai.dashboard.drawing.values import draw
from great_ai.values.encoding import encode, summarise
from great_ai.values.wire import to_plain
from tests.dashboard.client import as_data, components, text_of

CAT = ClassificationOutput("cat", 0.9999)


def drawn(value):
    return as_data(draw(encode(value)))


@pytest.mark.parametrize(
    ("value", "line", "whole"),
    [
        (ClassificationOutput(0, 0.5, {"why": "so"}), "0 (50%)", "0 50% explanation why so"),
        (ProbabilityOutput({False: 0.25, True: 0.75}), "true (75%)", "true 75% false 25%"),
        (
            ProbabilityOutput(dict.fromkeys(range(10), 0.1)),
            "0 (10%)",
            "".join(f"{label} 10% " for label in range(8)) + "Showing 8 of 10 labels.",
        ),
        (MultiLabelClassificationOutput([CAT]), "cat (>99.9%)", "cat >99.9%"),
        (MultiLabelClassificationOutput([]), "[]", "[]"),
        (RegressionOutput(3.75), "3.75", "3.75"),
        (
            SequenceLabelingOutput([LabeledToken("Ada", "S", 1), LabeledToken("ran", "O", 1)]),
            "Ada/S ran/O ",
            "Ada  ran",
        ),
        (AnnotatedText("a cat", [Span(2, 5, "pet", 1)]), "cat", "a  cat"),
        (float("nan"), "nan", "nan"),
        ("", '""', '""'),
        ({1: (2, False)}, "1:\xa0[2, false]", "1 2 false"),
        (pd.Series({"cat": 0.5, "dog": np.nan}), "cat:\xa00.5, dog:\xa0nan", "cat 0.5 dog nan"),
        (pd.Series([3, 4]), "3, 4", "3 4"),
        (np.array([[1, 2]]), "[1, 2]", "0 1 1 2"),
        (datetime.date(2030, 1, 2), "2030-01-02", "2030-01-02"),
        (b"%PDF-", "File (5 bytes)", "File (5 bytes)"),
        (object(), "A builtins.object object", "A builtins.object object"),
    ],
)
def test_a_value_is_shown_by_its_shape(value, line, whole):
    assert brief(encode(value)) == line
    assert text_of(drawn(value)) == whole


@given(st.decimals(-(10**11), 10**11, places=3))
def test_a_number_that_somebody_could_type_is_shown_in_full(number):
    assert Decimal(brief(float(number))) == number


def test_digits_that_run_on_are_rounded_but_never_the_whole_part():
    assert brief([0.1 + 0.2, 2**0.5, 1e7 / 3]) == "0.3, 1.41421, 3333333.3333"


def test_a_summarised_value_shows_its_size():
    assert text_of(as_data(draw(summarise(bytes(3 << 20))))) == "Too large to store (3.0 MiB)"


@pytest.mark.parametrize("form", [encode, to_plain])
def test_an_image_is_found_inside_a_stored_value_and_a_response(form):
    [image] = components(as_data(draw(form({"a": [Image.new("L", (9, 9))]}))), "Img")
    assert image["src"].startswith("data:image/png;base64,")


@pytest.mark.parametrize(
    ("make", "note"),
    [
        (lambda: "x" * 10**6, "of 1,000,000 characters"),
        (lambda: list(range(10**5)), "of 100,000 items"),
        (lambda: [CAT] * 5000, "of 5,000 items"),
        (lambda: {str(n): "y" * 5000 for n in range(500)}, "of 500 fields"),
        (lambda: pd.DataFrame(np.ones((3000, 40))), "of 3,000 rows. Showing 20 of 40 columns"),
        (lambda: np.ones((500, 500)), "Array of 500 \N{MULTIPLICATION SIGN} 500"),
        (
            lambda: AnnotatedText("a " * 9000, [Span(n, n + 1, "x", 1) for n in range(9000)]),
            "of 9,000 spans",
        ),
        (
            lambda: AnnotatedText("a" * 9000, [Span(n, 9000, "x", 1) for n in range(9000)]),
            "of 9,000 spans",
        ),
    ],
)
def test_a_huge_value_is_cut_with_a_note(make, note):
    value = make()
    assert note in text_of(tree := drawn(value))
    assert len(json.dumps(tree)) < 1_000_000
    assert len(brief(encode(value))) <= 200


@given(
    st.text("ab😀\n", max_size=12), st.lists(st.tuples(st.integers(-1, 13), st.integers(-1, 13)))
)
def test_each_character_is_under_exactly_the_spans_that_cover_it(text, ranges):
    spans = [{"start": a, "end": b, "label": str(n)} for n, (a, b) in enumerate(ranges)]

    found = [
        (c, {s["label"] for s in each.spans}) for each in stretches(text, spans) for c in each.text
    ]

    assert found == [
        (c, {s["label"] for s in spans if s["start"] <= i < s["end"]}) for i, c in enumerate(text)
    ]
    assert text_of(drawn({"text": text, "spans": spans}), between="") == text


KEYS = st.sampled_from(
    [
        "label",
        "confidence",
        "labels",
        "value",
        "explanation",
        "text",
        "spans",
        "start",
        "end",
        "$type",
    ]
)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.binary(),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    )
)
def test_a_value_that_only_resembles_an_output_is_drawn_too(value):
    assert text_of(drawn(value))
    assert brief(encode(value))
