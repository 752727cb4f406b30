"""Times queries on a million traces in SQLite and MongoDB, and exits 1 if one misses its target.

The stores are filled on the first run, and kept for later ones.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from benchmarks import WORK
from benchmarks.serving.servers import serve_mongodb
from benchmarks.trace_stores import FUNCTION, RARE_TAG, fill, fill_sqlite
from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import to_trace
from great_ai.tracing.mongo.collection import MongoCollection
from great_ai.tracing.query import Filter, Query, SortBy
from great_ai.tracing.tags import ONLINE
from great_ai.tracing.trace import timestamp

STORES = ("sqlite", "mongodb")
NEWEST = Query(sort=(SortBy("created", "desc"),), take=50)


class Row(NamedTuple):
    name: str
    run: Callable[[], int]
    """Does the work, and says how many traces it found."""
    target_ms: float | None = None


@contextmanager
def filled(store: str, count: int) -> Iterator[Collection]:
    folder = WORK / f"traces-{count}"
    if store == "sqlite":
        yield fill_sqlite(folder / "traces.sqlite", count)
        return
    (folder / "mongodb").mkdir(parents=True, exist_ok=True)
    with serve_mongodb(folder / "mongodb") as server:
        collection = MongoCollection(f"mongodb://127.0.0.1:{server.port}", "benchmark")
        fill(collection, count)
        yield collection


def rows(traces: Collection) -> list[Row]:
    known = [each["trace_id"] for each in traces.select(Query(has_feedback=True, take=5000))]
    latest = datetime.fromisoformat(next(traces.select(NEWEST))["created"])
    week = replace(NEWEST, tags=(FUNCTION, ONLINE), since=timestamp(latest - timedelta(days=7)))

    def by_id() -> int:
        return len([to_trace(each) for each in traces.fetch_many([random.choice(known)])])

    def listing(query: Query) -> Callable[[], int]:
        return lambda: len([to_trace(each) for each in traces.select(query)])

    def counting(query: Query) -> Callable[[], int]:
        return lambda: traces.count(query)

    def paging(condition: Filter, sort: SortBy) -> Callable[[], int]:
        return lambda: traces.page(Query(filters=(condition,), sort=(sort,), take=50))[1]

    year, newest = "arg:year:value", SortBy("created", "desc")
    slowest = SortBy("original_execution_time_ms", "desc")
    return [
        Row("By id", by_id, 10),
        Row("The newest 50", listing(NEWEST), 10),
        Row("The newest 50 with a rare tag", listing(replace(NEWEST, tags=(RARE_TAG,))), 10),
        Row("`year = 2020`, newest first", paging(Filter(year, "=", 2020), newest), 2000),
        Row("`year = 2020`, slowest first", paging(Filter(year, "=", 2020), slowest), 2000),
        Row("`year >= 2000`, slowest first", paging(Filter(year, ">=", 2000), slowest), 2000),
        Row(
            "`title contains 'urban risk'`, newest first",
            paging(Filter("arg:title:value", "contains", "urban risk"), newest),
            2000,
        ),
        Row("A function's week: the newest 50", listing(week)),
        Row("The same, with feedback", listing(replace(week, has_feedback=True))),
        Row("The same, without feedback", listing(replace(week, has_feedback=False))),
        Row("A function's week: the count", counting(week)),
        Row("The count with feedback", counting(replace(week, has_feedback=True))),
        Row("The count without feedback", counting(replace(week, has_feedback=False))),
        Row("The count of all traces", counting(Query())),
    ]


def median_milliseconds(run: Callable[[], int]) -> float:
    """Of at least three runs, and as many more as fit into a fifth of a second."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.2:
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--fill-only", action="store_true")
    options = parser.parse_args()

    is_missed = False
    for store in options.stores:
        with filled(store, options.traces) as traces:
            if options.fill_only:
                continue
            print(
                f"\n| {store}, {options.traces:,} traces | Found | ms | Target |\n|---|--:|--:|---|"
            )
            for name, run, target in rows(traces):
                found, took = run(), median_milliseconds(run)
                misses = target is not None and took >= target
                verdict = f"{'MISSED' if misses else 'under'} {target:,}" if target else ""
                print(f"| {name} | {found:,} | {took:,.1f} | {verdict} |", flush=True)
                is_missed |= misses
    raise SystemExit(is_missed)


if __name__ == "__main__":
    main()
