import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve
from sklearn.preprocessing import MultiLabelBinarizer

from great_ai import ProbabilityOutput
from tests.monitoring.scores.scoring import scorer_of

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")

# Few distinct values make ties, and tenths lie on the edges of the bins.
chances = st.one_of(st.sampled_from([0.0, 1.0, 0.5, 0.3, 0.7, 1e-30]), st.floats(0, 1))
two_labels = st.sampled_from([("ham", "spam"), (0, 1), (False, True), (2, 10)])


def calibration_error(happened, stated):
    observed, predicted = calibration_curve(happened, stated, n_bins=10, pos_label=True)
    counts = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], stated))
    return np.average(np.abs(observed - predicted), weights=counts[counts > 0])


def binary_metrics(is_yes, stated):
    metrics = {
        "log_loss": oracle.log_loss(is_yes, stated, labels=[False, True]),
        "brier": oracle.brier_score_loss(is_yes, stated, pos_label=True),
        "calibration_error": calibration_error(is_yes, stated),
    }
    if len(set(is_yes)) == 2:
        metrics["auc"] = oracle.roc_auc_score(is_yes, stated)
    return metrics


def label_metrics(expected, said):
    return {
        "accuracy": oracle.accuracy_score(expected, said),
        "macro_f1": oracle.f1_score(expected, said, average="macro"),
    }


@given(
    st.lists(st.tuples(st.booleans(), chances), min_size=1, max_size=30),
    two_labels,
    st.sampled_from([dict, ProbabilityOutput]),
)
def test_two_labels(rows, labels, make):
    no, yes = labels
    is_yes, stated = zip(*rows, strict=True)
    expected = [labels[each] for each in is_yes]
    said = [yes if p >= 1 - p else no for p in stated]
    score = scorer_of([make({yes: p, no: 1 - p}) for p in stated], expected).score()
    wanted = label_metrics(expected, said) | binary_metrics(is_yes, stated)
    assert score.metrics == pytest.approx(wanted)
    assert ("auc" in score.problems) == (len(set(is_yes)) == 1)


@given(
    st.lists(st.tuples(st.booleans(), chances), min_size=1, max_size=30),
    st.sampled_from([(0, 1), (False, True), ("no", "Yes"), ("FALSE", "TRUE"), ("0", "1")]),
)
def test_a_float_with_yes_or_no(rows, words):
    is_yes, stated = zip(*rows, strict=True)
    metrics = scorer_of(stated, [words[each] for each in is_yes], float).score().metrics
    wanted = binary_metrics(is_yes, stated)
    wanted["mae"] = oracle.mean_absolute_error(np.array(is_yes, float), stated)
    assert {name: metrics[name] for name in wanted} == pytest.approx(wanted)


@given(
    st.lists(
        st.tuples(st.integers(0, 3), st.tuples(*[st.integers(0, 3)] * 4).filter(any)),
        min_size=1,
        max_size=30,
    ),
    st.booleans(),
)
def test_many_labels_of_which_some_are_absent(rows, leaves_out_zeros):
    expected, weights = map(np.array, zip((0, (1, 1, 1, 1)), *rows, strict=True))
    table = weights / weights.sum(axis=1, keepdims=True)
    outputs = [
        ProbabilityOutput({i: p for i, p in enumerate(row) if p or not leaves_out_zeros})
        for row in table
    ]
    said = table.argmax(axis=1)
    wanted = label_metrics(expected, said) | {
        "log_loss": oracle.log_loss(expected, table, labels=range(4)),
        "brier": np.square(table - np.eye(4)[expected]).sum(axis=1).mean(),
        "calibration_error": calibration_error(said == expected, table.max(axis=1)),
    }
    present = set(expected)
    if len(present) == 4:
        wanted["auc"] = oracle.roc_auc_score(expected, table, multi_class="ovr")
    elif len(present) > 1:
        wanted["auc"] = np.mean([oracle.roc_auc_score(expected == i, table[:, i]) for i in present])
    assert scorer_of(outputs, expected, ProbabilityOutput).score().metrics == pytest.approx(wanted)


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 2, st.integers(0, 3)), min_size=1, max_size=30))
def test_integers_on_repeated_rows(rows):
    expected, said, repeats = zip((0, 0, 1), (4, 3, 1), *rows, strict=True)
    pair = np.repeat(expected, repeats), np.repeat(said, repeats)
    score = scorer_of(said, expected).score(np.repeat(range(len(said)), repeats))
    assert score.metrics == pytest.approx(
        label_metrics(*pair)
        | {
            "mae": oracle.mean_absolute_error(*pair),
            "rmse": oracle.root_mean_squared_error(*pair),
            "r2": oracle.r2_score(*pair),
        }
    )


@given(st.lists(st.tuples(*[st.sets(st.integers(0, 4))] * 2), max_size=20))
def test_sets_are_micro_averaged(rows):
    expected, said = zip(({0, 1}, {1}), *rows, strict=True)
    pair = map(MultiLabelBinarizer(classes=range(5)).fit_transform, (expected, said))
    precision, recall, f1, _ = oracle.precision_recall_fscore_support(*pair, average="micro")
    wanted = {"f1": f1, "precision": precision, "recall": recall}
    assert scorer_of(said, expected, set[int]).score().metrics == pytest.approx(wanted)


def test_groups_and_curves():
    generator = np.random.default_rng(0)
    stated = generator.beta(1, 3, 5000).round(3)
    is_yes = generator.random(5000) < stated
    groups = generator.integers(-1, 3, 5000)
    scorer = scorer_of(stated, is_yes)

    *scores, empty = scorer.by_group(groups, 4)
    assert (empty.samples, empty.metrics) == (0, {})
    assert [score.metrics["auc"] for score in scores] == pytest.approx(
        [oracle.roc_auc_score(is_yes[groups == i], stated[groups == i]) for i in range(3)]
    )

    observed, predicted = calibration_curve(is_yes, stated, n_bins=10)
    plot = scorer.calibration()
    assert (plot.observed, plot.predicted) == (pytest.approx(observed), pytest.approx(predicted))

    [curve] = scorer.roc()
    xs, ys, thresholds = oracle.roc_curve(is_yes, stated, drop_intermediate=False)
    kept = np.isin(thresholds, [np.inf, *curve.thresholds[1:]])
    assert curve.false_positive_rates == pytest.approx(xs[kept])
    assert curve.true_positive_rates == pytest.approx(ys[kept])
    assert len(curve.thresholds) <= 200
    assert oracle.auc(xs[kept], ys[kept]) == pytest.approx(curve.auc, abs=0.001)
