"""What is caught in each kind of feature, and what is shown of it."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy import stats

from benchmarks.drift import generated
from great_ai.monitoring.drift import significance
from great_ai.monitoring.drift.checks.classifier import Classifier, random_folds
from great_ai.monitoring.drift.checks.histogram import histogram
from great_ai.monitoring.drift.checks.texts import words_of
from great_ai.monitoring.period import Period
from tests.monitoring.drift.traffic import MONEY, SPORT, drift_of, send, title
from tests.monitoring.history import monitor_of


def test_postcodes_that_all_become_one_show_that_value(rng):
    drift = drift_of([f"{rng.randrange(291) + 10_000}" for _ in range(1000)] + ["00000"] * 500)
    feature = drift.features["x"]
    assert (feature.kind, feature.status, feature.score) == ("category", "drift", 1)
    assert feature.new_values == [("00000", 0, 1)]
    assert [example.value for example in feature.examples] == ["00000"] * 5


def test_country_codes_that_all_become_a_known_one_show_that_value(rng):
    codes = ["US", *(f"A{letter}" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZabc")]
    feature = drift_of([rng.choice(codes) for _ in range(100)] + ["US"] * 100).features["x"]
    assert (feature.status, feature.new_values) == ("drift", [])
    assert feature.score > 0.9
    assert feature.change.description == "with the value “US”"


@pytest.mark.parametrize(("shops", "share"), [(60, 1), (60, 0.3), (291, 1), (291, 0.3)])
def test_the_score_is_the_share_of_shops_that_were_replaced(rng, shops, share):
    def shop(is_recent):
        return f"shop {rng.randrange(shops) + shops * (is_recent and rng.random() < share)}"

    feature = drift_of(shop(i >= 1000) for i in range(1500)).features["x"]
    assert feature.status == "drift"
    assert feature.score == pytest.approx(share, abs=0.08)


def test_traffic_that_moves_among_many_known_values_is_drift(rng):
    def code(i):
        return f"c{rng.randrange(200 if i < 1000 else 100)}"

    feature = drift_of(map(code, range(1500))).features["x"]
    assert feature.status == "drift"
    assert feature.score == pytest.approx(0.5, abs=0.12)


def test_a_new_topic_is_named_by_its_words_and_its_calls(rng):
    topics = [MONEY if i >= 300 and i % 3 == 0 else SPORT for i in range(600)]

    feature = drift_of(title(rng, topic) for topic in topics).features["x"]

    assert (feature.kind, feature.status, feature.bins) == ("text", "drift", ["60"])
    assert feature.score == pytest.approx(1 / 3, abs=0.04)
    assert {word.name for word in feature.gained_words} == set(MONEY)
    assert {word.name for word in feature.lost_words} <= set(SPORT)
    assert len(feature.examples) == 5
    assert all(set(words_of(example.value)) & set(MONEY) for example in feature.examples)


def test_the_numbers_in_a_text_are_no_drift(rng):
    drift = drift_of(f"order {1000 + i // 9}: {title(rng, SPORT)}" for i in range(600))
    assert drift.features["x"].status == "ok"


def test_emoji_are_words(rng):
    moods = ["😀😁🎉"] * 200 + ["😡😢💔"] * 200
    drift = drift_of(title(rng, SPORT) + rng.choice(mood) for mood in moods)
    assert {word.name for word in drift.features["x"].gained_words} == set("😡😢💔")


def test_a_few_texts_that_take_over_are_drift(rng):
    stock = [title(rng, SPORT) for _ in range(5)]
    titles = (rng.choice(stock) if i >= 300 and i % 2 else title(rng, SPORT) for i in range(600))
    feature = drift_of(titles).features["x"]
    assert feature.status == "drift"
    assert {example.value for example in feature.examples} == set(stock)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The CAT, the café_42", ["the", "cat", "café"]),
        ("Привет, мир", ["привет", "мир"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा"]),
        ("東京都 in 夏", ["in", "東京", "京都", "夏"]),
    ],
)
def test_the_words_of_any_script(text, words):
    assert words_of(text) == words


@pytest.mark.parametrize("form", [np.float32, np.ndarray.tolist])
@pytest.mark.parametrize("change", ["none", "a new cluster", "collapse"])
def test_embeddings_are_compared_as_a_whole(form, change):
    rng = np.random.default_rng(0)
    clusters = rng.integers(0, 10, 600)
    if change == "a new cluster":
        clusters[300::4] = 10
    vectors = rng.normal(size=(11, 128))[clusters] + rng.normal(size=(600, 128))
    if change == "collapse":
        vectors[300::4] = 0

    feature = drift_of(map(form, vectors)).features["x"]

    assert (feature.kind, feature.status) == ("vector", "ok" if change == "none" else "drift")
    if change != "none":
        assert feature.score == pytest.approx(0.25, abs=0.06)


def test_the_history_shows_when_a_change_began(any_store, rng):
    def row(hours_ago):
        topic = MONEY if hours_ago < 20 else SPORT
        return {"title": title(rng, topic), "n": rng.random()}

    hours = [100 - i / 30 for i in range(3000)]
    send(map(row, hours), [3600 * each for each in hours])

    features = monitor_of().drift_over_time(Period()).features

    change = features["x.title"].change
    began = datetime.now(UTC) - timedelta(hours=20)
    assert abs(change.began - began) < timedelta(minutes=30)
    assert all(each.share < 0.05 for each in change.over_time if each.end < began)
    assert all(each.share > 0.95 for each in change.over_time if each.start > began)
    assert change.over_time[0].start < began - timedelta(hours=79)
    assert features["x.n"].change.began is None

    last_hours = monitor_of().drift_over_time(Period(timedelta(hours=10)))
    change = last_hours.features["x.title"].change
    assert (change.began, {each.share for each in change.over_time}) == (None, {1})


def test_one_postcode_that_takes_over_is_told_from_those_that_are_new_by_chance(rng):
    def postcode(i):
        return "00000" if i >= 1300 and i % 5 else str(10_000 + rng.randrange(291))

    send(map(postcode, range(1500)), [60 * (1500 - i) for i in range(1500)])

    feature = monitor_of().drift_over_time(Period()).features["x"]

    assert [value.name for value in feature.new_values] == ["00000"]
    assert {example.value for example in feature.examples} == {"00000"}
    began = datetime.now(UTC) - timedelta(minutes=200)
    assert abs(feature.change.began - began) < timedelta(minutes=10)


def test_a_number_on_an_edge_is_in_the_bin_that_begins_there():
    tenths = np.array([n / 10 for n in range(20, 42)] * 5)
    bars = histogram(tenths, tenths)
    assert "2.8 to 3" in bars.names
    assert bars.counts.tolist() == [[10] * 11] * 2


def test_a_significant_but_small_shift_is_no_drift():
    feature = drift_of(None if i >= 1000 and i % 20 == 0 else 1.0 for i in range(1500)).features[
        "x"
    ]
    assert (feature.status, feature.p_value < 1e-6) == ("ok", True)


@pytest.mark.parametrize("seed", range(5))
def test_the_p_values_are_scipys(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(0, 1, 300).round(1), rng.normal(0.25, 1.2, 200).round(1)
    counts = rng.integers(20, 45, (2, 6))
    gap = abs(significance.gaps(first, second)[1]).max()
    shape = stats.ks_2samp(first, second)
    shift = stats.mannwhitneyu(first, second, use_continuity=False)
    table = [[counts[1, 0], 100 - counts[1, 0]], [counts[0, 0], 150 - counts[0, 0]]]

    assert gap == pytest.approx(shape.statistic)
    assert significance.kolmogorov_smirnov(gap, 300, 200) == pytest.approx(shape.pvalue, rel=0.2)
    assert significance.mann_whitney(first, second) == pytest.approx(shift.pvalue, rel=0.01)
    assert significance.chi_squared(counts)[0] == pytest.approx(stats.chi2_contingency(counts)[1])
    assert significance.fisher(counts[0, 0], 150, counts[1, 0], 100) == pytest.approx(
        stats.fisher_exact(table, alternative="greater").pvalue
    )
    assert significance.welch(first, second) == pytest.approx(
        stats.ttest_ind(first, second, equal_var=False).pvalue
    )


@pytest.mark.parametrize(("columns", "reference_size"), [(2, 100), (50, 170)])
def test_the_classifiers_p_value_is_even_without_drift(columns, reference_size):
    rng, folds = np.random.default_rng(0), random_folds(200)
    samples = (rng.normal(size=(200, columns)) for _ in range(400))
    p_values = [Classifier(rows, folds, reference_size).p_value for rows in samples]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


@pytest.mark.parametrize("run", range(3))
def test_a_few_runs_of_the_benchmark(run):
    assert generated.alarms_of_run(1000, has_repeats=True, seed=0, run=run) == (False, False)
    assert generated.is_caught(1000, seed=0, run=run)
