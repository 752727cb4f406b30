"""Stores filled with the traces of a title classifier's busy month."""

import random
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import Document, Record, to_document
from great_ai.tracing.query import Query
from great_ai.tracing.sqlite.collection import SqliteCollection
from great_ai.tracing.tags import CACHED, ONLINE
from great_ai.tracing.trace import Model, Trace, timestamp
from great_ai.utilities import chunk

FUNCTION = "classify"
RARE_TAG = "canary"
LABELS = ("biology", "business", "economics", "geography", "medicine", "politics", "psychology")
DAYS = 30

_VOCABULARY = """adaptive analysis behaviour cells climate clinical cohort dynamics effects evidence
    firms gene growth health income learning markets memory model networks patients policy prices
    protein regional review risk rural social soil stress study survey trade trial urban voting"""


def realistic_traces(count: int, *, function: str = FUNCTION, skip: int = 0) -> Iterator[Document]:
    """Traces of the last `DAYS` days, oldest first.

    A tenth are cache hits, a twentieth have feedback, and one in 10,000 has `RARE_TAG`.
    """
    rng, vocabulary = random.Random(skip), _VOCABULARY.split()
    start = datetime.fromisoformat(timestamp(datetime.now().astimezone())) - timedelta(days=DAYS)
    for number in range(skip, count):
        words = rng.choices(vocabulary, k=rng.randint(4, 12))
        title, label = " ".join(words).capitalize(), rng.choice(LABELS)
        tags = [function, ONLINE, "production"]
        tags += [CACHED] * (rng.random() < 0.1) + [RARE_TAG] * (number % 10_000 == 0)
        truth = label if rng.random() < 0.8 else rng.choice(LABELS)
        trace: Trace[object] = Trace(
            trace_id=str(uuid.UUID(int=number << 96 | rng.getrandbits(96))),
            created=timestamp(start + timedelta(days=DAYS * number / count)),
            original_execution_time_ms=round(rng.lognormvariate(1, 0.5), 4),
            logged_values={
                "arg:title:value": title,
                "arg:title:length": len(title),
                "arg:year:value": rng.randint(1975, 2024),
                f"metric:{function}:words": len(words),
            },
            models=[Model(key="paper-field", version=3 * number // count)],
            output={"label": label, "confidence": rng.random(), "explanation": words[:3]},
            feedback=truth if rng.random() < 0.05 else None,
            tags=tags,
            parameters={"title": True, "year": False},
        )
        yield to_document(trace)


def fill(collection: Collection, count: int, *, function: str = FUNCTION) -> None:
    """Bring a store to `count` traces, going on where an earlier run stopped."""
    missing = realistic_traces(count, function=function, skip=collection.count(Query()))
    for part in chunk(missing, 2000):
        collection.insert([Record.of(document) for document in part])


def fill_sqlite(path: Path, count: int, *, function: str = FUNCTION) -> SqliteCollection:
    """A SQLite store of realistic traces, which `SqliteDriver(path)` opens."""
    collection = SqliteCollection(path.absolute())
    fill(collection, count, function=function)
    return collection
