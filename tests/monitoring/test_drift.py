import json
import random
from dataclasses import asdict
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from benchmarks import drift as simulation
from great_ai import ClassificationOutput, GreatAI, add_ground_truth, parameter
from great_ai.monitoring.features import add_features
from great_ai.monitoring.shift import Samples, detect_drift
from great_ai.values.encoding import encode
from tests.monitoring.history import call, monitor_of, store
from tests.monitoring.values import anything


@pytest.fixture
def rng():
    return random.Random(1)


def statuses(drift):
    return {name: feature.status for name, feature in drift.features.items()}


@pytest.mark.parametrize("reference", ["train", "earliest_traffic"])
def test_missing_constant_newly_missing_and_shifted_features(any_store, reference, rng):
    @GreatAI.create
    def predict(absent: float | None, constant: float, gappy: float | None, shifted: float): ...

    def row(is_recent):
        gappy = None if is_recent and rng.random() < 0.5 else rng.random()
        return {"absent": None, "constant": 1, "gappy": gappy, "shifted": rng.gauss(is_recent, 1)}

    before = [row(False) for _ in range(200)]
    if reference == "train":
        add_ground_truth(before, ["yes"] * 200)
    else:
        store(call(arguments=each, output="yes") for each in before)
    store(call(arguments=row(True), output="yes") for _ in range(200))

    drift = monitor_of(predict).drift()

    assert statuses(drift) == {
        "absent": "not_enough_data",
        "constant": "ok",
        "gappy": "drift",
        "shifted": "drift",
        "output": "ok",
    }
    assert (drift.reference, drift.reference_samples, drift.recent_samples) == (reference, 200, 200)
    assert drift.features["absent"].score is None
    assert drift.features["gappy"].score == pytest.approx(0.5, abs=0.1)


def test_a_few_calls_are_not_enough_data():
    store(call(arguments={"x": i}, output=i) for i in range(58))
    assert statuses(monitor_of().drift()) == {"x": "not_enough_data", "output": "not_enough_data"}


def test_fields_categories_and_text_lengths_of_real_calls(rng):
    class Patient(BaseModel):
        age: int
        ward: str = "east"

    @GreatAI.create
    @parameter("name", disable_logging=True)
    def triage(patient: Patient, note: str, name: str, city: str, k: int = 3):
        return ClassificationOutput("urgent" if len(note) > 100 else "calm", 0.5)

    def row(longest, cities):
        note, city = "x" * rng.randrange(longest), rng.choice(cities)
        return {"note": note, "name": rng.choice("AB"), "city": city}

    # Uploaded as a spreadsheet gives it: ages as text, a column to ignore, no defaults.
    patients = [{"age": str(rng.randrange(90)), "id": i} for i in range(200)]
    add_ground_truth([{"patient": p, **row(100, "ab")} for p in patients], ["calm"] * 200)
    for _ in range(200):
        triage(Patient(age=rng.randrange(90)), **row(300, "abz"))

    features = monitor_of(triage).drift().features

    assert {name: (f.kind, f.status) for name, f in features.items()} == {
        "patient.age": ("number", "ok"),
        "patient.ward": ("category", "ok"),
        "note": ("length", "drift"),
        "city": ("category", "drift"),
        "k": ("number", "ok"),
        "output": ("category", "drift"),
    }
    assert (
        dict(zip(features["city"].bins, features["city"].reference.shares, strict=True))["z"] == 0
    )


def test_the_rows_of_one_frame_do_not_pass_for_independent_samples(rng):
    def frame(shift):
        return pd.DataFrame({"steady": [rng.random()] * 20, "moved": [rng.gauss(shift, 1)] * 20})

    store(call(arguments={"x": frame(2 * (i >= 60))}, output=[]) for i in range(120))
    drift = monitor_of().drift()
    assert drift.drifted == ["x.moved"]
    assert drift.features["x.steady"].recent.samples == 60


@pytest.mark.parametrize(("bias", "status"), [(0, "ok"), (0.6, "drift")])
def test_estimates_may_spread_less_than_the_truth_but_not_lie_beside_it(rng, bias, status):
    add_ground_truth([0] * 500, [rng.gauss(0, 1) for _ in range(500)])
    store(call(arguments={"x": 0}, output=rng.gauss(bias, 0.3)) for _ in range(500))
    assert statuses(monitor_of().drift())["output"] == status


def test_a_classification_of_each_row_is_compared_with_bare_labels():
    add_ground_truth([0] * 50, [["a", "a"]] * 50)
    store(call(arguments={"x": 0}, output=[ClassificationOutput("a", 1)] * 2) for _ in range(50))
    assert statuses(monitor_of().drift()) == {"x": "ok", "output.length": "ok", "output[]": "ok"}


def test_only_the_functions_own_training_data_is_its_reference():
    store(call(arguments={"x": i % 10}, output=1) for i in range(100))
    add_ground_truth([1000] * 6000, [1] * 6000, function="another")
    add_ground_truth([1000] * 100, [1] * 100, train_split_ratio=0, test_split_ratio=1)
    assert monitor_of().drift().reference == "earliest_traffic"

    add_ground_truth([i % 10 for i in range(100)], [1] * 100, function="predict")
    drift = monitor_of().drift()
    assert (drift.reference, drift.reference_samples, drift.drifted) == ("train", 100, [])


def test_a_large_sorted_upload_is_sampled_from_end_to_end(rng):
    start = datetime(2020, 1, 1).timestamp()
    store(
        call(created=datetime.fromtimestamp(start + i / 1000), feedback=1, output=1).model_copy(
            update={"tags": ["ground_truth", "train"], "logged_values": {"input": i}}
        )
        for i in range(5000)
    )
    store(call(arguments={"x": rng.randrange(5000)}, output=1) for _ in range(700))
    drift = monitor_of().drift()
    assert (drift.is_sampled, drift.reference_samples, drift.recent_samples) == (True, 1000, 500)
    assert statuses(drift) == {"x": "ok", "output": "ok"}


def test_refused_calls_and_the_outputs_of_failed_ones_are_left_out():
    store(call(arguments={"x": 1}, output="a") for _ in range(100))
    store(call(arguments={"x": "junk"}, exception="ArgumentValidationError: x") for _ in range(90))
    store(call(arguments={"x": 1}, exception="KeyError") for _ in range(20))
    assert statuses(monitor_of().drift()) == {"x": "ok", "output": "ok"}


def test_features_are_bounded_and_none_hides_the_output():
    @GreatAI.create
    def predict(output): ...

    store(call(arguments={"output": {f"word{i}": 1}}, output={"a", "b"}) for i in range(300))
    drift = monitor_of(predict).drift()
    assert (len(drift.features), drift.features_left_out) == (100, 202)
    assert [name for name, f in drift.features.items() if f.is_output] == [
        "output.length",
        "output",
    ]


@pytest.mark.parametrize(
    ("value", "features"),
    [
        ([1, float("nan")], {"x.length": 2, "x[0]": 1, "x[1]": None}),
        (np.array([1, np.nan]), {"x.length": 2, "x[0]": 1, "x[1]": None}),
        (np.ones((3, 100)), {"x.length": 3, "x[].length": 100, "x[][]": 1}),
        (np.ones((3, 100)).tolist(), {"x.length": 3, "x[].length": 100, "x[][]": 1}),
        (np.ones((0, 2)), {"x.length": 0}),
        ([{"a": "b"}], {"x.length": 1, "x.a": "b"}),
        (pd.DataFrame([{"a": "b"}]), {"x.length": 1, "x.a": "b"}),
        (pd.DataFrame({"a": []}), {"x.length": 0}),
        ({"$type": "image", 2: 1}, {"x.$type": "image", "x.2": 1}),
        (({"$type": "frame"},), {"x.length": 1, "x.$type": "frame"}),
        (pd.Series({"$type": "bytes", "a": 1}), {"x.$type": "bytes", "x.a": 1}),
        ((datetime(2020, 1, 1),), {"x.length": 1}),
        (b"abc", {"x.bytes": 3}),
        ("a" * 70, {"x": 70}),
        ({"when": datetime(2020, 1, 1), "client": object()}, {}),
    ],
)
def test_the_features_of_a_value(value, features, rng):
    found = {}
    add_features(found, "x", encode(value), rng)
    assert found == features


@given(
    st.lists(anything, min_size=1, max_size=20), st.lists(st.floats(), max_size=20), st.booleans()
)
def test_any_values_give_a_plot_whose_shares_add_up(before, after, are_estimates):
    rows = [[{} for _ in side] for side in (before, after)]
    for row, value in zip(rows[0] + rows[1], before + after, strict=True):
        add_features(row, "x", encode(value), random.Random(0))
    sides = ([row.get("x") for row in side] * 10 for side in rows)

    feature = detect_drift({"x": Samples(*sides, are_estimates=are_estimates)})["x"]

    json.dumps(asdict(feature), allow_nan=False)
    assert len(set(feature.bins)) == len(feature.bins) == len(feature.recent.shares)
    assert sum(feature.reference.shares) + feature.reference.missing == pytest.approx(1)


def test_a_number_on_an_edge_is_in_the_bin_that_begins_there():
    tenths = [n / 10 for n in range(20, 42)] * 5
    feature = detect_drift({"x": Samples(tenths, tenths)})["x"]
    assert "2.8 to 3" in feature.bins
    assert feature.recent.shares == pytest.approx([1 / 11] * 11)


def test_a_significant_but_tiny_shift_is_no_drift():
    rng = np.random.default_rng(0)
    samples = Samples(*(rng.normal(mean, 1, 20_000).tolist() for mean in (0, 0.1)))
    feature = detect_drift({"x": samples})["x"]
    assert (feature.status, feature.p_value < 1e-6) == ("ok", True)


def test_the_simulation_meets_its_targets():
    rates = simulation.simulate((500, 500), runs=42)
    assert rates.false_alarms < simulation.MOST_FALSE_ALARMS
    assert rates.caught > simulation.FEWEST_CAUGHT
