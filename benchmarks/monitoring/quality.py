"""Times `/quality` on a million labelled calls, and exits 1 if it misses a target.

The stores are filled on the first run, side by side, and kept for later ones. Each run deletes
their blocks, as an import of all the labels would.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks import WORK
from benchmarks.monitoring import DAYS, trace_id_of
from benchmarks.serving.servers import Server, serve_great_ai, serve_mongodb
from benchmarks.trace_stores import LABELS
from great_ai import Trace
from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import Document, Record, to_document
from great_ai.tracing.mongo.collection import MongoCollection
from great_ai.tracing.query import Query
from great_ai.tracing.sqlite.collection import SqliteCollection
from great_ai.tracing.trace import timestamp
from great_ai.utilities import chunk

MOST_SECONDS, MOST_MB = 3, 500
STORES = ("sqlite", "mongodb")
DATABASE = "benchmark"
APP = """
from great_ai import ClassificationOutput, GreatAI, ProbabilityOutput, monitor


@GreatAI.create
@monitor(segments={segments})
def predict(row: dict) -> {output}: ...
"""


def answer_with_label(document: Document, rng: random.Random) -> None:
    label = rng.choice(LABELS)
    document["output"] = {"label": label, "confidence": rng.random(), "explanation": None}
    document["feedback"] = label if rng.random() < 0.8 else rng.choice(LABELS)


def answer_with_probabilities(document: Document, rng: random.Random) -> None:
    risk = rng.random()
    document["output"] = {
        "probabilities": {"repaid": 1 - risk, "default": risk},
        "explanation": None,
        "label": "default" if risk > 0.5 else "repaid",
        "confidence": max(risk, 1 - risk),
    }
    document["feedback"] = "default" if rng.random() < risk else "repaid"


class Workload(NamedTuple):
    answer: Callable[[Document, random.Random], None]
    app: str


WORKLOADS = {
    "labels": Workload(answer_with_label, APP.format(segments=[], output="ClassificationOutput")),
    "probabilities": Workload(
        answer_with_probabilities, APP.format(segments=["row.region"], output="ProbabilityOutput")
    ),
}


def fill(traces: Collection, count: int, workload: Workload) -> None:
    """Every call has feedback, and an output of its own."""
    rng, start = random.Random(0), datetime.now(UTC) - timedelta(days=DAYS)
    template = to_document(
        Trace(tags=["predict", "online", "production"], parameters={"row": True})
    )
    # By the time that labels come, a service has no calls left to count for its traffic. MongoDB
    # would take minutes to count these, and is told that it has.
    insert = traces.insert_counted if isinstance(traces, MongoCollection) else traces.insert
    for numbers in chunk(range(traces.count(Query()), count), 2000):
        records = []
        for number in numbers:
            document = template.copy()
            document["trace_id"] = trace_id_of(number)
            document["created"] = timestamp(start + timedelta(days=DAYS * number / count))
            document["models"] = [{"key": "credit", "version": 3 * number // count}]
            row = {"id": number, "region": f"region {rng.randrange(12)}", "income": rng.random()}
            document["logged_values"] = {"arg:row:value": row}
            workload.answer(document, rng)
            records.append(Record.of(document))
        insert(records)
    while traces.rollups.fold():
        pass


def folder_of(store: str, name: str, count: int) -> Path:
    return WORK / f"quality-{count}" / f"{store}-{name}"


@contextmanager
def opened(store: str, folder: Path) -> Iterator[Collection]:
    """The store that a server in `folder` finds."""
    folder.mkdir(parents=True, exist_ok=True)
    if store == "sqlite":
        with closing(SqliteCollection(folder / ".great-ai" / "traces.sqlite")) as traces:
            yield traces
        return
    (folder / "data").mkdir(exist_ok=True)
    with serve_mongodb(folder / "data") as server:
        address = f"mongodb://127.0.0.1:{server.port}"
        settings = f"mongo_connection_string = {address}\nmongo_database = {DATABASE}\n"
        (folder / "mongo.ini").write_text(settings)
        yield MongoCollection(address, DATABASE)


def prepare(store: str, name: str, count: int) -> None:
    """Leave a filled store without blocks."""
    with opened(store, folder_of(store, name, count)) as traces:
        fill(traces, count, WORKLOADS[name])
        assert traces.blocks is not None
        traces.blocks.drop(traces.blocks.listed("predict"))


def seconds_of(server: Server, count: int) -> float:
    began = time.perf_counter()
    report = httpx.get(f"{server.url}/quality?intervals=true", timeout=None).json()
    assert report["samples"] == count, report
    return time.perf_counter() - began


def peak_mb(server: Server) -> float:
    """The most that the largest of its processes has ever held, as Linux tells it."""
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in server.tree()]
    return max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) * 1024 / 1e6


def change_a_label(server: Server, number: int) -> None:
    trace = f"{server.url}/traces/{trace_id_of(number)}"
    stored = httpx.get(trace).json()
    others = {"repaid": "default", "default": "repaid", LABELS[0]: LABELS[1]}
    changed = others.get(stored["feedback"], LABELS[0])
    httpx.put(f"{trace}/feedback", json={"feedback": changed}).raise_for_status()


class Result(NamedTuple):
    """The first figures are of a service that has no block yet, and is asked as it starts."""

    first_seconds: float
    first_mb: float
    later_seconds: list[float]
    later_mb: float


def measure(store: str, name: str, count: int) -> Result:
    folder = folder_of(store, name, count)
    app = folder / "app.py"
    app.write_text(WORKLOADS[name].app)
    with opened(store, folder):
        with serve_great_ai(app, folder, "--workers", "1") as server:
            first = seconds_of(server, count), peak_mb(server)
        with serve_great_ai(app, folder, "--workers", "1") as server:
            seconds = [seconds_of(server, count), seconds_of(server, count)]
            change_a_label(server, count // 2)
            seconds.append(seconds_of(server, count))
            return Result(*first, seconds, peak_mb(server))


def print_table(titles: list[str], rows: dict[str, tuple[list[float], float]]) -> bool:
    """Each row has seconds and a peak of memory. Says whether any misses its target."""
    print(f"| {' | '.join(titles)} | Peak memory |\n|---|{'--:|' * len(titles)}")
    is_missed = False
    for title, (seconds, megabytes) in rows.items():
        figures = [(f"{each:.2f} s", each >= MOST_SECONDS) for each in seconds]
        figures.append((f"{megabytes:.0f} MB", megabytes >= MOST_MB))
        cells = [f"**{text}**" if misses else text for text, misses in figures]
        print(f"| {title} | {' | '.join(cells)} |")
        is_missed |= any(misses for _, misses in figures)
    print()
    return is_missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--outputs", nargs="+", choices=WORKLOADS, default=["probabilities"])
    options = parser.parse_args()

    cases = [(store, name, options.calls) for store in options.stores for name in options.outputs]
    with ProcessPoolExecutor(len(options.stores)) as pool:
        for preparing in [pool.submit(prepare, *case) for case in cases]:
            preparing.result()
    results = {f"{store}, {name}": measure(store, name, count) for store, name, count in cases}

    calls = f"{options.calls:,} labelled calls"
    misses_later = print_table(
        [f"{calls}, in blocks", "Fresh process", "Repeated", "After a changed label"],
        {title: (each.later_seconds, each.later_mb) for title, each in results.items()},
    )
    misses_first = print_table(
        [f"{calls}, just given", "First answer"],
        {title: ([each.first_seconds], each.first_mb) for title, each in results.items()},
    )
    print(
        f"The targets are {MOST_SECONDS} s and {MOST_MB} MB. Bold misses one, in either table. "
        "The second is of a service that is asked before it has made any block. "
        "The probabilities are all distinct, and are scored in 12 segments too."
    )
    raise SystemExit(misses_later or misses_first)


if __name__ == "__main__":
    main()
