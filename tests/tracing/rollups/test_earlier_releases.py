"""The traces of earlier releases are counted, also while those still write to the same MongoDB."""

import pymongo
import pytest
from bson import json_util

from great_ai.tracing.mongo import layout
from great_ai.tracing.removal import prune
from tests.tracing.rollups.calls import assert_counts, call, counted, fold_all, records, stamp
from tests.tracing.rollups.conftest import with_rollups
from tests.tracing.test_old_data import COMPAT, store_as_0_1_11
from tests.tracing.test_upgrades import FROZEN, restore

on_mongodb = pytest.mark.parametrize("kind", ["mongodb"])


def assert_counted_through_folding_and_pruning(driver, collection, function):
    traces, _ = driver.query(conjunctive_tags=[function, "online"])
    assert {each.status for each in traces} == {"ok", "failed", "refused"}
    for step in (lambda: None, lambda: fold_all(collection), lambda: prune(collection, "9")):
        step()
        assert_counts(counted(collection, function=function), traces)


@with_rollups
@pytest.mark.parametrize("sample", ["format_1", "format_2"])
def test_a_released_store_is_counted(kind, place, driver, collection, sample):
    restore(FROZEN / sample, kind, place)
    assert_counted_through_folding_and_pruning(driver, collection, "weigh")


@on_mongodb
def test_the_documents_of_0_1_11_are_counted(place, driver, collection):
    lines = (COMPAT / "mongo" / "traces.jsonl").read_text(encoding="utf-8").splitlines()
    store_as_0_1_11(place, [*map(json_util.loads, lines), {"_id": "no trace", "tags": 7}])
    assert_counted_through_folding_and_pruning(driver, collection, "classify_produce")


@pytest.fixture
def write_without_marks(place):
    """Inserts or rewrites whole documents, as releases without rollups do."""
    with pymongo.MongoClient(place["mongo_connection_string"]) as client:
        database = client[place["mongo_database"]]

        def write(*traces):
            for record in records(traces):
                stored = layout.to_stored(record, database)
                database.traces.replace_one({"_id": stored["_id"]}, stored, upsert=True)

        yield write


@on_mongodb
def test_a_trace_that_an_earlier_release_rewrites_counts_once(collection, write_without_marks):
    traces = [call(n) for n in range(3)]
    collection.insert(records(traces))
    fold_all(collection)

    write_without_marks(call(0, feedback=1), call("late"), call("labelled", feedback=1))
    traces += [call("late"), call("labelled")]
    assert_counts(counted(collection), traces)
    fold_all(collection)
    assert_counts(counted(collection), traces)


@on_mongodb
def test_pruning_a_backlog_loses_none_of_its_labelled_traces(collection, write_without_marks):
    traces = [call(n, seconds=n, feedback=n % 2 or None) for n in range(10)]
    write_without_marks(*traces)
    assert prune(collection, stamp(4)) == 3
    assert_counts(counted(collection), traces)
    fold_all(collection)
    assert_counts(counted(collection), traces)
