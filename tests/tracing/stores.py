"""Every kind of store, and helpers for the tests that run on all of them."""

import time

from great_ai import (
    MongoDbDriver,
    ParallelTinyDbDriver,
    SqliteDriver,
    Trace,
    TracingDatabaseDriver,
)
from great_ai.tracing.documents import Record, to_document, to_trace
from great_ai.tracing.query import Query

BUILT_IN = ["sqlite", "tinydb", "mongodb"]


class DictDriver(TracingDatabaseDriver):
    """A user's own driver, with only the methods that it must have."""

    def __init__(self):
        self.traces = {}

    def save(self, document):
        self.traces.setdefault(document.trace_id, document)
        return document.trace_id

    def get(self, id):
        return self.traces.get(id)

    def update(self, id, new_version):
        if id in self.traces:
            self.traces[id] = new_version

    def delete(self, id):
        self.traces.pop(id, None)

    def query(self, *, conjunctive_filters=(), conjunctive_tags=(), sort_by=(), **rest):
        query = Query.of(filters=conjunctive_filters, tags=conjunctive_tags, sort=sort_by, **rest)
        documents = [to_document(trace) for trace in list(self.traces.values())]
        return list(map(to_trace, query.apply(documents))), sum(map(query.matches, documents))


def open_driver(kind, place):
    """`place` is a folder, or MongoDB's credentials."""
    if kind == "mongodb":
        return type("Mongo", (MongoDbDriver,), {"_credentials": place})()
    if kind == "sqlite":
        return SqliteDriver(place / "traces.sqlite")
    return ParallelTinyDbDriver(place / "traces.json") if kind == "tinydb" else DictDriver()


def trace(name, minute=0, **fields):
    return Trace(trace_id=name, created=f"2024-05-01T12:{minute:02}:00", **fields)


def record(name, **fields):
    return Record.of(to_document(trace(name, **fields)))


def ids(traces):
    return [each["trace_id"] if isinstance(each, dict) else each.trace_id for each in traces]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
