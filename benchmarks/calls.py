"""Times importing GreatAI and a traced Python call, and exits 1 if one misses its target."""

import argparse
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks import WORK
from benchmarks.trace_stores import fill_sqlite
from great_ai import GreatAI, SqliteDriver, configure

CALL_MILLISECONDS = 0.3
SLOWDOWN = 1.5
_CALLS = 2000
_ROUNDS = 5
_IMPORT_ROUNDS = 11


def greet(name: str) -> str:
    return f"Hello, {name}!"


def import_seconds(*statements: str) -> list[float]:
    """The median of fresh interpreters for each, taking turns, not counting their own start."""

    def once(statement: str) -> float:
        code = f"from time import perf_counter as now; t = now(); {statement}; print(now() - t)"
        return float(subprocess.check_output([sys.executable, "-c", code]))

    rounds = [[once(statement) for statement in statements] for _ in range(_IMPORT_ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def call_milliseconds(store: Path) -> float:
    """The mean of calls that each miss the cache. The store is left as it was."""
    configure(tracing_database_factory=partial(SqliteDriver, store))
    traced = GreatAI.create(greet)
    ids = [traced("warm-up").trace_id]
    began = time.perf_counter()
    ids += [traced(f"visitor {number}").trace_id for number in range(_CALLS)]
    took = time.perf_counter() - began

    driver = SqliteDriver(store)
    if (stored := driver.query(conjunctive_tags=["greet"], take=0)[1]) != len(ids):
        raise SystemExit(f"{len(ids)} calls left {stored} traces.")
    driver.delete_batch(ids)
    return took / _CALLS * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    sizes = 1000, parser.parse_args().traces
    stores = [WORK / f"traces-{size}" / "traces.sqlite" for size in sizes]
    for size, store in zip(sizes, stores, strict=True):
        fill_sqlite(store, size)
    rounds = [[call_milliseconds(store) for store in stores] for _ in range(_ROUNDS)]
    few, many = map(statistics.median, zip(*rounds, strict=True))

    ours, fastapi = import_seconds("from great_ai import GreatAI", "from fastapi import FastAPI")
    rows = [
        ("`from great_ai import GreatAI`, s; the target is FastAPI's", ours, round(fastapi, 3)),
        (f"A call with {sizes[0]:,} traces stored, ms", few, CALL_MILLISECONDS),
        (f"A call with {sizes[1]:,} traces stored, ms", many, CALL_MILLISECONDS),
        ("The second over the first", many / few, SLOWDOWN),
    ]
    print("| Work | Measured | Target |\n|---|--:|---|")
    for name, value, target in rows:
        print(f"| {name} | {value:.3f} | {'under' if value < target else 'MISSED'} {target} |")
    raise SystemExit(any(value >= target for _, value, target in rows))


if __name__ == "__main__":
    main()
