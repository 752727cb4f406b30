from collections import Counter

import numpy as np
import pytest
from scipy.stats import binomtest

from great_ai import ProbabilityOutput
from tests.monitoring.scores.scoring import score_of, scorer_of

_CALLS = 6000


def probabilities(generator, priors):
    table = np.exp(generator.normal(priors, 1.5, (_CALLS, len(priors))))
    table /= table.sum(axis=1, keepdims=True)
    truth = (table.cumsum(axis=1) < generator.random((_CALLS, 1))).sum(axis=1)
    return [dict(enumerate(row)) for row in table.tolist()], truth.tolist()


def numbers(generator):
    truth, noise = generator.normal(size=(2, _CALLS))
    return (truth + noise / 2).tolist(), truth.tolist()


def sets(generator):
    truth = generator.random((_CALLS, 6)) < 0.3
    is_hard = generator.random((_CALLS, 1)) < 0.3
    said = truth ^ (generator.random(truth.shape) < np.where(is_hard, 0.3, 0.02))
    return ([set(np.flatnonzero(row).tolist()) for row in side] for side in (said, truth))


@pytest.mark.parametrize(
    "make",
    [lambda g: probabilities(g, [2, 0]), lambda g: probabilities(g, [0, 0, 1]), numbers, sets],
    ids=["two labels", "three labels", "numbers", "sets"],
)
def test_intervals_hold_the_true_score_without_being_idly_wide(make):
    generator = np.random.default_rng(0)
    scorer = scorer_of(*make(generator))
    truth = scorer.score().metrics
    for size in (12, 300):
        scores = [scorer.score(generator.integers(_CALLS, size=size)) for _ in range(200)]
        misses = Counter(
            name
            for score in scores
            for name, (low, high) in score.intervals.items()
            if not low <= truth[name] <= high
        )
        assert max(misses.values()) <= 22, (size, misses)
    for name in truth:
        width = np.median([np.ptp(score.intervals[name]) for score in scores])
        assert width < 2.5 * 3.92 * np.std([score.metrics[name] for score in scores]), name


@pytest.mark.parametrize(
    "answers",
    [
        [(ProbabilityOutput({"a": 1, "b": 0}), "a"), (ProbabilityOutput({"a": 0, "b": 1}), "b")],
        [(2.5, 2.5), (4.0, 4.0)],
        [({"a"}, ["a"]), (set(), [])],
        [({"x": 7}, {"x": 7})] * 2,
    ],
)
def test_twelve_of_twelve_right_leave_doubt(answers):
    score = score_of(answers * 6)
    assert score.intervals.keys() == score.metrics.keys() != set()
    assert all(high - low > 0.1 for low, high in score.intervals.values())


@pytest.mark.parametrize("right", [0, 5, 12])
def test_accuracy_has_wilsons_interval(right):
    score = score_of([("a", "a")] * right + [("a", "b")] * (12 - right))
    wanted = binomtest(right, 12).proportion_ci(method="wilson")
    assert score.intervals["accuracy"] == pytest.approx(tuple(wanted), abs=1e-6)


def test_the_interval_of_a_brier_score_ends_at_the_worst_that_there_is():
    of_two = score_of([({"a": 0.9, "b": 0.1}, "a")])
    of_three = score_of([({"a": 0.9, "b": 0.1, "c": 0.0}, label) for label in "ac"])
    assert (of_two.intervals["brier"][1], of_three.intervals["brier"][1]) == (1, 2)
