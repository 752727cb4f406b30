"""The time of `GET /drift` on a real service, while a client keeps asking for predictions."""

import shutil
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from typing import NamedTuple

import httpx
import numpy as np

from benchmarks import WORK
from benchmarks.drift import generated
from benchmarks.drift.in_memory import Call, documents_of
from benchmarks.serving.servers import serve_great_ai
from great_ai.tracing.documents import Record
from great_ai.tracing.sqlite.collection import SqliteCollection

_APP = """
from great_ai import ClassificationOutput, GreatAI


@GreatAI.create(cache=False)
def predict(row: dict) -> ClassificationOutput:
    return ClassificationOutput("l0", 0.7)
"""


class Timing(NamedTuple):
    seconds: float
    """The median of the first requests to fresh workers, which include importing SciPy."""
    slowest_seconds: float
    predictions: int
    """How many were answered in the meantime, in all."""
    slowest_prediction_ms: float


def time_drift(traces: int, rounds: int) -> Timing:
    folder = WORK / "drift"
    shutil.rmtree(folder, ignore_errors=True)
    calls = generated.calls(np.random.default_rng(0), traces)
    store = SqliteCollection(folder / ".great-ai" / "traces.sqlite")
    store.insert([Record.of(document) for document in documents_of(calls)])
    store.close()
    (folder / "app.py").write_text(_APP)

    seconds, latencies = [], []
    for _ in range(rounds):
        with serve_great_ai(folder / "app.py", folder) as server, ThreadPoolExecutor(1) as pool:
            httpx.post(f"{server.url}/predict", json={"row": calls[0][0]}).raise_for_status()
            is_done = threading.Event()
            predicting = pool.submit(_keep_predicting, server.url, calls, is_done)
            try:
                with httpx.Client(timeout=60) as client:
                    began = time.perf_counter()
                    answer = client.get(f"{server.url}/drift").raise_for_status().json()
                    seconds.append(time.perf_counter() - began)
            finally:
                is_done.set()
            latencies += predicting.result()
        statuses = [each["status"] for each in answer["features"].values()]
        if len(statuses) < len(calls[0][0]) or "not_enough_data" in statuses:
            raise SystemExit(f"/drift did not compare every feature: {answer}")
    shutil.rmtree(folder)
    return Timing(statistics.median(seconds), max(seconds), len(latencies), 1000 * max(latencies))


def _keep_predicting(url: str, calls: list[Call], is_done: threading.Event) -> list[float]:
    """How long each took."""
    latencies = []
    with httpx.Client(base_url=url) as client:
        for row, _ in cycle(calls):
            began = time.perf_counter()
            client.post("/predict", json={"row": row}).raise_for_status()
            latencies.append(time.perf_counter() - began)
            if is_done.is_set():
                break
    return latencies
