from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from great_ai import (
    GreatAI,
    Limits,
    SqliteDriver,
    add_ground_truth,
    configure,
    delete_ground_truth,
    query_ground_truth,
)
from tests.stored import stored_traces


def give_feedback(trace, feedback):
    SqliteDriver().update(trace.trace_id, trace.model_copy(update={"feedback": feedback}))


def test_uploaded_and_fed_back_traces_retrain_together():
    add_ground_truth(["a", "b"], [1, 2], tags="batch")
    length = GreatAI.create(lambda text, unit="letters": len(text))
    for text, feedback in [("c", False), ("d", 0), ("e", ""), ("f", None)]:
        give_feedback(length(text), feedback)

    traces = query_ground_truth()
    assert [trace.input for trace in traces] == list("abcde")
    assert [trace.feedback for trace in traces] == [1, 2, False, 0, ""]
    assert (traces[0].output, traces[0].tags) == (1, ["ground_truth", "train", "batch"])
    assert len(query_ground_truth("online")) == 3
    assert len(query_ground_truth(["train", "batch"], return_max_count=1)) == 1


def test_ratios_are_weights_and_every_example_is_in_one_split():
    add_ground_truth(
        range(101), range(101), train_split_ratio=6, test_split_ratio=3, validation_split_ratio=1
    )
    splits = [trace.tags[1] for trace in query_ground_truth()]
    assert Counter(splits) == {"train": 61, "test": 30, "validation": 10}
    assert set(splits[:30]) != {"train"}


@pytest.mark.parametrize(
    "example",
    [
        {"tags": ["x"], "output": 1},
        {"input": 1},
        {"arg:x:value": 1},
        {1: 2},
        {"$type": "int"},
        {},
        (1, 2),
        None,
    ],
)
def test_an_input_comes_back_as_given(example):
    add_ground_truth([example], ["answer"])
    [trace] = query_ground_truth()
    assert (trace.input, trace.output) == (example, "answer")


def test_arrays_and_frames_are_read_by_row():
    add_ground_truth(np.array([[1.0, 2], [3, 4]]), np.array([0, 1]), tags="array")
    add_ground_truth(
        pd.DataFrame({"a": [1], "b": [0.5]}), pd.Series(["x"], index=[7]), tags="frame"
    )

    rows = query_ground_truth("array")
    np.testing.assert_array_equal([trace.input for trace in rows], [[1, 2], [3, 4]])
    [record] = query_ground_truth("frame")
    assert (record.input, record.feedback) == ({"a": 1, "b": 0.5}, "x")


def test_function_names_the_owner():
    def mine(x): ...

    add_ground_truth([1], [1], function=GreatAI.create(mine))
    add_ground_truth([2], [2], function="theirs")
    assert [trace.input for trace in query_ground_truth("mine")] == [1]


def test_deleting_honours_tags_and_times_and_spares_traces_without_feedback():
    GreatAI.create(lambda: 1)()
    add_ground_truth([1], [1], tags="keep")
    add_ground_truth([2], [2], tags="drop")
    delete_ground_truth(since=datetime.now(UTC) + timedelta(hours=1))
    delete_ground_truth("drop")
    assert [trace.input for trace in query_ground_truth(until=datetime.now(UTC))] == [1]
    delete_ground_truth()
    assert len(stored_traces()) == 1


@pytest.mark.parametrize(
    ("inputs", "outputs", "options", "message"),
    [
        ([1, 2], [1], {}, "2 inputs but 1"),
        ("ab", [1, 2], {}, "takes a list"),
        ([1, 2], [1, None], {}, r"expected_outputs\[1\] is missing"),
        ([1, 2], pd.Series([1, None]), {}, r"expected_outputs\[1\] is missing"),
        ([1, object()], [1, 2], {}, r"inputs\[1\].*cannot be stored"),
        (["a", "b" * 101], [1, 2], {}, "max_value_bytes"),
        ([1], [1], {"train_split_ratio": 0}, "ratios"),
        ([1], [1], {"test_split_ratio": -1}, "ratios"),
    ],
)
def test_a_refusal_stores_nothing(inputs, outputs, options, message):
    configure(limits=Limits(max_value_bytes=100))
    with pytest.raises(ValueError, match=message):
        add_ground_truth(inputs, outputs, **options)
    assert stored_traces() == []
