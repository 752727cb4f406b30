from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from great_ai.utilities import evaluate_ranking


@given(
    rows=st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 6)), min_size=2, max_size=25),
    target=st.sampled_from([0.1, 0.3, 0.5, 0.75, 1]),
    raw=st.booleans(),
    reverse=st.booleans(),
)
def test_agrees_with_counting(rows, target, raw, reverse):
    labels, scores = zip(*rows, strict=True)
    order = sorted(set(labels), reverse=reverse)
    assume(len(order) > 1)

    def precision(wanted):
        total = sum(label in wanted for label in labels)
        reached = []
        for threshold in sorted(set(scores), reverse=True):
            taken = [label in wanted for label, score in rows if score >= threshold]
            if sum(taken) / total >= target:
                reached.append(sum(taken) / len(taken))
        return reached[0] if raw else max(reached)

    assert evaluate_ranking(
        labels, scores, target, disable_interpolation=raw, reverse_order=reverse, plot=False
    ) == pytest.approx({below: precision(order[at + 1 :]) for at, below in enumerate(order[:-1])})


def test_arrays_and_series_give_plain_keys():
    result = evaluate_ranking(np.array([0, 1]), pd.Series([1, 2], index=[9, 4]), 1, plot=False)
    assert repr(result) == "{0: 1.0}"


def test_draws_a_curve_for_each_cut_on_the_given_axes():
    axes = Figure().add_subplot()
    evaluate_ranking([0, 1, 2], [1, 2, 3], 0.5, title="Mine", axes=axes)
    assert axes.get_title() == "Mine"
    labels = [line.get_label() for line in axes.lines]
    assert labels == ["> 0: precision 1.00", "> 1: precision 1.00", "recall 0.5"]


def test_saves_an_svg_in_which_dollars_are_text():
    evaluate_ranking(["$_$", "$_$$_$"], [1, 2], 0.5, title=r"$\nonsense$", output_svg="chart.svg")
    assert "<svg" in Path("chart.svg").read_text()


def test_draws_a_new_figure_only_when_asked():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    before = pyplot.get_fignums()
    evaluate_ranking([0, 1], [1, 2], 0.5, plot=False)
    assert pyplot.get_fignums() == before
    evaluate_ranking([0, 1], [1, 2], 0.5)
    assert len(pyplot.get_fignums()) == len(before) + 1
    pyplot.close()


@pytest.mark.parametrize(
    ("expected", "scores", "recall", "cause"),
    [
        ([0, 1], [1], 0.5, "2 expected classes but 1 scores"),
        ([0, 1], [1, 2], 80, "from 0 to 1"),
        ([0, 1], [1, float("nan")], 0.5, "missing"),
        ([0, float("nan")], [1, 2], 0.5, "missing"),
        ([1, 1], [1, 2], 0.5, "two classes"),
    ],
)
def test_bad_input_names_its_cause(expected, scores, recall, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate_ranking(expected, scores, recall, plot=False)
