"""How long `forget` takes on a large SQLite store, and how long it holds a writer up.

python -m benchmarks.monitoring.erasure --traces 1000000
"""

import argparse
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.monitoring import SERIAL, sqlite_store
from great_ai import SqliteDriver, Trace, forget
from great_ai.tracing.documents import to_document

PAUSE_SECONDS = 0.005


def trace_of(subject: str) -> Trace[str]:
    return Trace(
        subject=subject,
        logged_values={"arg:row:value": {"customer": subject, "region": "north", "amount": 12.5}},
        output=f"An offer for {subject}",
        tags=["offer", "online", "production"],
    )


def keep_writing(stop: threading.Event) -> float:
    """Store a trace every few milliseconds, and return the longest time that one took."""
    driver, longest = SqliteDriver(), 0.0
    while not stop.wait(PAUSE_SECONDS):
        began = time.perf_counter()
        driver.save(trace_of("a bystander"))
        longest = max(longest, time.perf_counter() - began)
    return longest


def cpu_seconds() -> float:
    return sum(os.times()[:4])  # with that of the processes that this one has waited for


def measure(name: str, erase: Callable[[], int], expected: int) -> None:
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(keep_writing, stop)
        began, began_working = time.perf_counter(), cpu_seconds()
        try:
            erased = erase()
        finally:
            stop.set()
        seconds, worked = time.perf_counter() - began, cpu_seconds() - began_working
    assert erased == expected, f"{erased} traces were erased, not {expected}"
    print(f"| {name} | {seconds:.1f} s | {worked:.1f} s | {writing.result() * 1000:,.0f} ms |")


def time_vacuum(path: Path) -> None:
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        began, began_working = time.perf_counter(), cpu_seconds()
        connection.execute("VACUUM")
        seconds, worked = time.perf_counter() - began, cpu_seconds() - began_working
    print(f"| `VACUUM`, for comparison | {seconds:.1f} s | {worked:.1f} s | all of it |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument("--vacuum", action="store_true", help="Also time what erasure avoids.")
    options = parser.parse_args()

    home = sqlite_store("erasure", options.traces, [to_document(trace_of(f"person-{SERIAL}"))])
    os.environ["GREAT_AI_HOME"] = str(home)
    driver, path = SqliteDriver(), home / "traces.sqlite"
    print(f"{options.traces:,} traces in {path.stat().st_size / 1e6:,.0f} MB\n")
    print("| Erasing | Time | CPU time | Longest wait of a writer |\n|---|--:|--:|--:|")
    [oldest], _ = driver.query(take=1)
    measure("A subject with one trace", partial(forget, oldest.subject), expected=1)
    driver.save_batch([trace_of("a regular") for _ in range(10_000)])
    measure("A subject with 10,000 traces", partial(forget, "a regular"), expected=10_000)
    if options.vacuum:
        time_vacuum(path)


if __name__ == "__main__":
    main()
