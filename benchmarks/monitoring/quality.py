"""Times `/quality` on a million labelled calls, and exits 1 if it misses a target.

The stores are filled on the first run, and kept for later ones. Each run deletes their blocks.
"""

import argparse
import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import httpx
import pymongo

from benchmarks import WORK
from benchmarks.monitoring import DAYS, trace_id_of
from benchmarks.serving.servers import Server, serve_great_ai, serve_mongodb
from benchmarks.trace_stores import LABELS
from great_ai import ClassificationOutput, ProbabilityOutput, Trace
from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import Document, Record, to_document
from great_ai.tracing.mongo.collection import MongoCollection
from great_ai.tracing.query import Query
from great_ai.tracing.sqlite.collection import SqliteCollection
from great_ai.tracing.trace import timestamp
from great_ai.utilities import chunk
from great_ai.values.encoding import encode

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
    document["output"] = encode(ClassificationOutput(label=label, confidence=rng.random()))
    document["feedback"] = label if rng.random() < 0.8 else rng.choice(LABELS)


def answer_with_probabilities(document: Document, rng: random.Random) -> None:
    risk = rng.random()
    output = ProbabilityOutput(probabilities={"repaid": 1 - risk, "default": risk})
    document["output"] = encode(output)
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
        traces.insert(records)


@contextmanager
def without_blocks(store: str, folder: Path, count: int, workload: Workload) -> Iterator[None]:
    """A filled store, which a server in `folder` finds."""
    if store == "sqlite":
        path = folder / ".great-ai" / "traces.sqlite"
        with closing(SqliteCollection(path)) as traces:
            fill(traces, count, workload)
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("DELETE FROM labelled_blocks")
        yield
        return
    (folder / "data").mkdir(exist_ok=True)
    with serve_mongodb(folder / "data") as server:
        address = f"mongodb://127.0.0.1:{server.port}"
        settings = f"mongo_connection_string = {address}\nmongo_database = {DATABASE}\n"
        (folder / "mongo.ini").write_text(settings)
        fill(MongoCollection(address, DATABASE), count, workload)
        client: pymongo.MongoClient[dict[str, object]] = pymongo.MongoClient(address)
        with client:
            client[DATABASE].labelled_blocks.drop()
        yield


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


def measure(store: str, name: str, count: int) -> tuple[list[float], float]:
    """The seconds of the table's four answers, and the peak of memory."""
    folder = WORK / f"quality-{count}" / f"{store}-{name}"
    folder.mkdir(parents=True, exist_ok=True)
    app = folder / "app.py"
    app.write_text(WORKLOADS[name].app)
    with ExitStack() as stack:
        stack.enter_context(without_blocks(store, folder, count, WORKLOADS[name]))
        with serve_great_ai(app, folder, "--workers", "1") as server:
            seconds, megabytes = [seconds_of(server, count)], peak_mb(server)
        server = stack.enter_context(serve_great_ai(app, folder, "--workers", "1"))
        seconds += [seconds_of(server, count), seconds_of(server, count)]
        change_a_label(server, count // 2)
        return [*seconds, seconds_of(server, count)], max(megabytes, peak_mb(server))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    parser.add_argument("--outputs", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    options = parser.parse_args()

    print(
        f"| {options.calls:,} labelled calls | Never read before | Fresh process | Repeated "
        f"| After a changed label | Peak memory |\n|---|--:|--:|--:|--:|--:|"
    )
    is_missed = False
    for store in options.stores:
        for name in options.outputs:
            seconds, megabytes = measure(store, name, options.calls)
            cells = [f"{each:.2f} s" for each in seconds] + [f"{megabytes:.0f} MB"]
            misses = [each >= MOST_SECONDS for each in seconds] + [megabytes >= MOST_MB]
            cells = [f"**{c}**" if miss else c for c, miss in zip(cells, misses, strict=True)]
            print(f"| {store}, {name} | {' | '.join(cells)} |", flush=True)
            is_missed |= any(misses[1:])
    print(
        f"\nThe targets are {MOST_SECONDS} s and {MOST_MB} MB, and bold misses one. Calls that "
        "were never read are parsed once, which does not decide the exit status. "
        "The probabilities are all distinct, and are scored in 12 segments too."
    )
    raise SystemExit(is_missed)


if __name__ == "__main__":
    main()
