"""What 0.1.11 stored opens where it lies."""

import json
import math
import random
import shutil
from collections import Counter
from pathlib import Path

import bson
import pymongo
import pytest
from bson import json_util

from great_ai import Filter, MongoDbDriver, SortBy, query_ground_truth, runtime
from great_ai.tracing.documents import Record
from great_ai.tracing.formats import upgrade
from great_ai.tracing.trace import BASIC_FIELDS as FIELDS
from tests.tracing import test_same_answers as same
from tests.tracing.stores import ids, trace

COMPAT = Path(__file__).parents[1] / "compat"
MANIFEST = json.loads(
    (COMPAT / "MANIFEST.json").read_text(encoding="utf-8"),
    object_hook=lambda each: math.nan if "$nonfinite" in each else each,
)


def store_as_0_1_11(credentials, documents):
    with pymongo.MongoClient(credentials["mongo_connection_string"]) as client:
        traces = client[credentials["mongo_database"]].traces
        traces.create_index([("tags", 1), ("created", -1)])
        traces.insert_many(documents)


@pytest.fixture(params=["tinydb", "mongo"])
def expected(request):
    if request.param == "tinydb":
        shutil.copyfile(COMPAT / "tracing_database.json", "tracing_database.json")
    else:
        credentials = request.getfixturevalue("mongo_credentials")
        lines = (COMPAT / "mongo" / "traces.jsonl").read_text(encoding="utf-8").splitlines()
        store_as_0_1_11(credentials, map(json_util.loads, lines))
        MongoDbDriver.configure_credentials(**credentials)
    return MANIFEST[request.param]


def test_every_trace_opens_whole(expected):
    driver = runtime.current().stores.driver
    for old in expected["traces"]:
        found = driver.get(old["trace_id"])
        assert json.dumps(found.model_dump(include=set(FIELDS))) == json.dumps(
            {n: old[n] for n in FIELDS}
        )
        if "ground_truth" in found.tags:
            assert found.input == old[".input"]
    traces, total = driver.query()
    assert total == expected["count"]
    assert Counter(tag for each in traces for tag in each.tags) == expected["count_by_tag"]


def test_queries_find_them(expected):
    driver = runtime.current().stores.driver
    for tag, found in expected["query_ground_truth"].items():
        assert sorted(ids(query_ground_truth([] if tag == "*" else tag))) == sorted(found)
    failed = driver.query(conjunctive_filters=[Filter("exception", "contains", "error")])
    assert failed[1] == expected["with_exception"]
    [pebble], _ = driver.query(conjunctive_filters=[Filter("arg:name:value", "=", "pebble")])
    assert pebble.arguments == {"name": "pebble", "count": 1}
    [slowest], _ = driver.query(sort_by=[SortBy("original_execution_time_ms", "desc")], take=1)
    assert slowest.feedback is False


def test_they_take_feedback_and_new_neighbours(expected):
    driver, collection = runtime.current().stores.driver, runtime.current().stores.traces
    [before], _ = driver.query(conjunctive_tags=["ripeness"])
    assert collection.set_feedback(before.trace_id, {"ripe": True})
    driver.save(trace("new", tags=["ripeness"], feedback=1))
    [new, after], _ = driver.query(conjunctive_tags=["ripeness"], has_feedback=True)
    assert new.trace_id == "new"
    assert repr(after) == repr(before.model_copy(update={"feedback": {"ripe": True}}))
    assert driver.query()[1] == expected["count"] + 1


def test_old_and_new_documents_in_mongodb_answer_alike(mongo_credentials):
    rng = random.Random(1)
    drawn = same.random_floats(rng)
    old, new = [], []
    while len(old) < 60:
        made = same.random_trace(rng, drawn)
        made.logged_values.pop("nul\0", None)
        fields = json.loads(json.dumps(made.model_dump(include=set(FIELDS)), default=repr))
        try:
            bson.encode(fields)
        except (ValueError, OverflowError, bson.errors.BSONError):
            new.append(upgrade(fields))  # 0.1.11 could not have stored it
        else:
            old.append(fields)
    store_as_0_1_11(mongo_credentials, [{"_id": each["trace_id"], **each} for each in old])
    MongoDbDriver.configure_credentials(**mongo_credentials)
    collection = runtime.current().stores.traces
    collection.insert([Record.of(document) for document in new[:60]])
    queries = [same.random_query(rng, drawn) for _ in range(150)]
    same.assert_same_answers(collection, [*map(upgrade, old), *new[:60]], queries)
