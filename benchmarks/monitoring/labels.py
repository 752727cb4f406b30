"""Times joining labels to stored calls beside a busy service, and exits 1 if it misses the target.

The stores are filled on the first run, and kept for later ones.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx

from benchmarks import WORK
from benchmarks.monitoring import SERIAL, fill, sqlite_store, trace_id_of
from benchmarks.serving.servers import Server, clean_environment, serve_great_ai, serve_mongodb
from great_ai import Trace
from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import to_document
from great_ai.tracing.mongo.collection import MongoCollection
from great_ai.tracing.query import Query
from great_ai.tracing.sqlite.collection import SqliteCollection

MOST_SECONDS = 20
STORES = ("sqlite", "mongodb")
DATABASE = "benchmark"
APP = """
from great_ai import GreatAI, monitor


@GreatAI.create(cache=False)
@monitor(external_id="row.id")
def risk(row: dict) -> float:
    return 0.25
"""
ROW = {"id": f"loan-{SERIAL}", "car_value": 12_638.0, "salary": "20K - 40K", "length": 48}
TEMPLATE = Trace(
    logged_values={"arg:row:value": ROW},
    output=0.25,
    tags=["risk", "online", "production"],
    parameters={"row": True},
    external_id=f"loan-{SERIAL}",
)

Labels = dict[int, float]
"""By the number of the call."""


@contextmanager
def filled(store: str, count: int) -> Iterator[tuple[Collection, Path]]:
    """A store, and the home of the commands and servers that use it."""
    templates = [to_document(TEMPLATE)]
    if store == "sqlite":
        home = sqlite_store("labels", count, templates)
        with closing(SqliteCollection(home / "traces.sqlite")) as traces:
            while traces.rollups.fold():  # as the service that made the calls would have
                pass
            yield traces, home
        return
    home = WORK / f"labels-mongodb-{count}"
    with serve_mongodb(home / "data") as server:
        address = f"mongodb://127.0.0.1:{server.port}"
        settings = f"mongo_connection_string = {address}\nmongo_database = {DATABASE}\n"
        (home / "mongo.ini").write_text(settings)
        mongo = MongoCollection(address, DATABASE)
        fill(mongo, count, templates, is_counted=True)
        yield mongo, home


def by_command(home: Path, labels: Labels) -> Callable[[], Any]:
    rows = [f"loan-{number},{label}\n" for number, label in labels.items()]
    (home / "labels.csv").write_text("".join(["id,label\n", *rows]))
    command = [sys.executable, "-m", "great_ai", "feedback", "labels.csv", "--json"]
    command += ["--id", "id", "--label", "label"]
    environment = clean_environment() | {"GREAT_AI_HOME": str(home)}
    return lambda: json.loads(subprocess.check_output(command, cwd=home, env=environment))


def by_route(server: Server, labels: Labels) -> Callable[[], Any]:
    items = [{"id": f"loan-{number}", "feedback": label} for number, label in labels.items()]
    post = partial(httpx.post, f"{server.url}/feedback", content=json.dumps(items), timeout=None)
    return lambda: post().json()


def predict_during(server: Server, work: Future[Any]) -> list[float]:
    """The milliseconds of each prediction, one after the other, until the work is done."""
    milliseconds = []
    with httpx.Client(base_url=server.url, timeout=None) as client:
        while not work.done():
            began = time.perf_counter()
            client.post("/predict", json={"row": ROW | {"id": "new"}}).raise_for_status()
            milliseconds.append((time.perf_counter() - began) * 1000)
            time.sleep(0.01)
    return milliseconds


def measure(title: str, server: Server, work: Callable[[], Any]) -> tuple[float, Any]:
    """Prints a row of the table. Gives the work's seconds and its result."""
    with ThreadPoolExecutor(1) as pool:
        began = time.perf_counter()
        future = pool.submit(work)
        milliseconds = predict_during(server, future)
        seconds = time.perf_counter() - began
    median, longest = statistics.median(milliseconds), max(milliseconds)
    print(f"| {title} | {seconds:.1f} s | {median:.1f} ms | {longest:.0f} ms |", flush=True)
    return seconds, future.result()


def longest_join(store: str, count: int, label_count: int) -> float:
    rng = random.Random(0)
    numbers = rng.sample(range(count), label_count)
    classes: Labels = {number: rng.randrange(2) for number in numbers}
    amounts: Labels = {number: rng.uniform(2, 1000) for number in numbers}
    with filled(store, count) as (traces, home):
        (home / "app.py").write_text(APP)
        environment = {"GREAT_AI_HOME": str(home)}
        with serve_great_ai(home / "app.py", home, environment=environment) as server:
            measure(f"{store}: no labels", server, partial(time.sleep, 3))
            joins = [
                ("file of classes", by_command(home, classes), classes),
                ("the same file again", by_command(home, classes), classes),
                ("`POST /feedback` of distinct amounts", by_route(server, amounts), amounts),
            ]
            traces.set_feedback_many(dict.fromkeys(map(trace_id_of, numbers)))
            times = []
            for title, work, labels in joins:
                seconds, report = measure(f"{store}: {title}", server, work)
                times.append(seconds)
                assert report == {"matched": label_count, "unmatched": []}, report
                assert traces.count(Query(has_feedback=True)) == label_count
                for document in traces.fetch_many([*map(trace_id_of, numbers[:1000])]):
                    assert document["feedback"] == labels[int(document["trace_id"][-12:])]
    return max(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument("--labels", type=int, default=100_000)
    parser.add_argument("--stores", nargs="+", choices=STORES, default=STORES)
    options = parser.parse_args()

    print(
        f"| {options.labels:,} labels, {options.traces:,} traces | Time | A prediction meanwhile, "
        "median | Longest |\n|---|--:|--:|--:|"
    )
    seconds = [longest_join(store, options.traces, options.labels) for store in options.stores]
    print(f"\nThe target is {MOST_SECONDS} s. The ids are drawn at random from the whole store.")
    raise SystemExit(max(seconds) >= MOST_SECONDS)


if __name__ == "__main__":
    main()
