"""What every store does. A new one joins through the `driver` fixture."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from great_ai import (
    Filter,
    SortBy,
    add_ground_truth,
    configure,
    delete_ground_truth,
    query_ground_truth,
)
from great_ai.tracing.query import Query
from tests.tracing.stores import ids, record, trace

NAME, COUNT = "arg:name:value", "arg:count:value"


@pytest.fixture
def garden(driver):
    driver.save_batch(
        [
            trace("c", 3, logged_values={NAME: "pebble", COUNT: "3"}, tags=["online"], feedback=0),
            trace("a", 1, logged_values={NAME: "Straße", COUNT: 1}, tags=["online", "rare"]),
            trace("e", 5, logged_values={COUNT: True}, feedback="", exception="KeyError: 'x'"),
            trace("b", 2, logged_values={NAME: "f(x)", COUNT: 2.5}, tags=["rare"], feedback=False),
            trace("d", 4, logged_values={NAME: ["Pebble"], COUNT: math.nan}, output={"label": 7}),
        ]
    )
    return driver


def test_an_empty_store_answers(driver):
    assert driver.get("a") is None
    assert driver.query() == ([], 0)
    assert driver.query(conjunctive_filters=[Filter(NAME, "=", 1)]) == ([], 0)
    driver.delete("a")
    driver.update("a", trace("a"))
    assert driver.query() == ([], 0)


def test_a_trace_comes_back_whole(driver):
    saved = trace(
        "a",
        original_execution_time_ms=1.5,
        logged_values={"a.b": 1, "$x": {"$type": 2}, "%2E": 2**40, "": None, "nul\0": 'q"\0'},
        models=[{"key": "m", "version": 3}],
        exception="ValueError: é",
        output={"deep": [2**70, "\ud800", b"\xff", {1: (2, 3)}, date(2024, 1, 2), math.inf]},
        feedback={"json": "1", "file": 2},
        tags=["f", "online"],
        parameters={"b": True, "a": False},
    )
    assert driver.save(saved) == "a"
    assert driver.get("a") == saved
    assert driver.query() == ([saved], 1)
    assert list(driver.get("a").parameters) == ["b", "a"]


def test_arrays_frames_and_images_come_back(driver):
    array = np.array([[1, np.nan]], dtype="float32")
    frame = pd.DataFrame({"when": pd.to_datetime(["2024-01-01", None]), "n": [1, 2]})
    image = Image.new("RGB", (2, 1), "red")
    driver.save(trace("a", logged_values={"array": array, "frame": frame}, output=image))
    [found], _ = driver.query()
    np.testing.assert_array_equal(found.logged_values["array"], array, strict=True)
    pd.testing.assert_frame_equal(found.logged_values["frame"], frame)
    assert found.output.tobytes() == image.tobytes()


def test_a_value_nested_past_100_levels_is_stored_beside_others(driver):
    deep = "core"
    for _ in range(170):
        deep = {"in": deep}
    driver.save_batch([trace("a"), trace("b", output=deep), trace("c")])
    assert (
        driver.query(conjunctive_filters=[Filter("output", "contains", "CORE")])[0][0].output
        == deep
    )
    assert driver.query()[1] == 3


def test_a_trace_past_16_mib_is_stored_beside_others(driver, collection):
    values = {f"part{i}": f"{i}" * 6 * 2**20 for i in range(3)} | {"small": 1}
    driver.save_batch([trace("a"), trace("b", logged_values=values), trace("c")])
    assert collection.set_feedback("b", "x" * 5 * 2**20)
    [found], _ = driver.query(conjunctive_filters=[Filter("small", "=", 1)])
    is_whole = found.logged_values == values and found.feedback == "x" * 5 * 2**20
    assert is_whole
    assert collection.count(Query()) == 3


def test_update_replaces_and_delete_removes(garden):
    garden.update("a", trace("a", 9, tags=["new"], feedback="good"))
    assert ids(garden.query(conjunctive_tags=["new"], has_feedback=True)[0]) == ["a"]
    assert ids(garden.query(conjunctive_tags=["rare"])[0]) == ["b"]
    garden.delete("b")
    garden.delete_batch(["c", "unknown", "\ud800"])
    assert ids(garden.query()[0]) == ["d", "e", "a"]


def test_inserting_again_never_overwrites_feedback(collection):
    collection.insert([record("a"), record("a", output="repeat")])
    assert collection.set_feedback("a", {"label": "good"})
    collection.insert([record("a"), record("b")])
    assert collection.fetch("a") == record("a", feedback={"label": "good"}).document
    assert collection.count(Query()) == 2


def test_feedback_comes_and_goes(collection):
    collection.insert([record("a")])
    assert not collection.set_feedback("unknown", 1)
    for feedback in (False, [], [None], "nul\0", None):
        assert collection.set_feedback("a", feedback)
        assert collection.fetch("a")["feedback"] == feedback
        assert collection.count(Query(has_feedback=True)) == (feedback is not None)
        assert collection.count(Query(has_feedback=False)) == (feedback is None)


def test_queries(garden):
    minute = lambda n: datetime(2024, 5, 1, 12, n)  # noqa: E731
    where = lambda *filters: {"conjunctive_filters": [Filter(*f) for f in filters]}  # noqa: E731
    east = timezone(timedelta(hours=2))
    for arguments, expected in [
        ({}, "abcde"),
        ({"conjunctive_tags": ["online", "rare"]}, "a"),
        ({"conjunctive_tags": ["unknown"]}, ""),
        ({"has_feedback": True}, "bce"),
        ({"has_feedback": False}, "ad"),
        ({"since": minute(2), "until": minute(4)}, "bcd"),
        ({"since": minute(4).replace(tzinfo=UTC)}, "de"),
        ({"until": minute(1).replace(hour=14, tzinfo=east)}, "a"),
        (where((NAME, "=", "pebble")), "c"),
        (where((NAME, "!=", "pebble")), "ab"),
        (where((NAME, "contains", "PEBB")), "cd"),
        (where((NAME, "contains", "(")), "b"),
        (where((NAME, "contains", "STRASSE")), "a"),
        (where((NAME, "contains", ".*")), ""),
        (where((COUNT, "=", 1)), "a"),
        (where((COUNT, "=", True)), "e"),
        (where((COUNT, "!=", 1)), "b"),
        (where((COUNT, ">=", 1), (COUNT, "<", 2.5)), "a"),
        (where(("output", "contains", 7)), "d"),
        (where(("exception", "contains", "keyerror")), "e"),
        (where(("created", ">", minute(4))), "e"),
        (where(("unknown", "!=", 1)), ""),
        ({"sort_by": [SortBy("created", "desc")]}, "edcba"),
        ({"sort_by": [SortBy(COUNT, "asc")]}, "abced"),
        ({"sort_by": [SortBy(COUNT, "desc")]}, "ecbad"),
    ]:
        found, total = garden.query(**arguments)
        assert ("".join(ids(found)), total) == (expected, len(expected)), arguments


@pytest.mark.parametrize("filters", [[], [Filter("trace_id", "contains", "")]])
def test_a_page_comes_with_the_whole_total(garden, filters):
    for skip, take, expected in [
        (1, 2, "bc"),
        (4, 9, "e"),
        (9, 1, ""),
        (0, 0, ""),
        (10**30, None, ""),
    ]:
        found, total = garden.query(skip=skip, take=take, conjunctive_filters=filters)
        assert ("".join(ids(found)), total) == (expected, 5)
    with pytest.raises(ValueError, match="negative"):
        garden.query(skip=-1)


def test_threads_lose_nothing(driver):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(driver.save, [trace(str(i)) for i in range(60)]))
    assert driver.query()[1] == 60


def test_ground_truth_keeps_keys_named_like_fields(driver):
    configure(tracing_database_factory=lambda: driver)
    inputs = [{"tags": "mine", "output": 1, "format": 9, "_id": 2}, "text"]
    add_ground_truth(inputs, [False, ""], tags="first")
    assert [(t.input, t.feedback) for t in query_ground_truth("first")] == [
        (inputs[0], False),
        ("text", ""),
    ]
    delete_ground_truth("first")
    assert driver.query() == ([], 0)


@pytest.mark.parametrize("kind", ["sqlite", "mongodb"])
def test_100_000_rows_of_ground_truth(driver):
    configure(tracing_database_factory=lambda: driver)
    add_ground_truth(range(100_000), range(100_000), train_split_ratio=99, test_split_ratio=1)
    assert driver.query(take=1)[1] == 100_000
    assert [t.input - t.feedback for t in query_ground_truth("test")] == [0] * 1000
