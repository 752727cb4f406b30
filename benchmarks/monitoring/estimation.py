"""How near the estimated quality comes to the true one, beside NannyML.

    python -m benchmarks.monitoring.estimation --data FOLDER

The folder has the census and car loan data sets of the nannyml package. Their reference rows are
stored as calls with feedback and the later rows as calls without. Each stretch of those is then
estimated as `/quality` does it, and compared with the labels that were held back.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import WORK
from benchmarks.monitoring import trace_id_of
from benchmarks.peers import peer_python
from great_ai import GreatAI, SqliteDriver, Trace, configure, runtime
from great_ai.monitoring.estimation.results import Estimate
from great_ai.monitoring.monitor import Monitor
from great_ai.monitoring.period import Period
from great_ai.prediction.function import function_of
from great_ai.serving.deployment import Deployment
from great_ai.tracing.documents import Record, to_document
from great_ai.tracing.sqlite.collection import SqliteCollection
from great_ai.tracing.trace import timestamp
from great_ai.utilities import chunk

_TARGETS = {"census": 0.0055, "car loans": 0.0035}
_START = datetime(2020, 1, 1, tzinfo=UTC)
_STEP = timedelta(seconds=1)


@GreatAI.create
def predict(said: int, probability: float) -> dict[str, Any]:
    return _output(said, probability)


def _output(said: int, probability: float) -> dict[str, Any]:
    """The car loan model has a threshold of its own, so its label is not always the likeliest."""
    return {"label": said, "probabilities": {0: 1 - probability, 1: probability}}


def _peer(folder: Path, name: str, chunk_size: int) -> Any:
    """The rows as truth, label and probability, with NannyML's estimates."""
    result = WORK / "estimation" / f"{name}-{chunk_size}.json"
    result.parent.mkdir(parents=True, exist_ok=True)
    script = Path(__file__).with_name("nannyml_estimates.py")
    command: list[str | Path] = [
        peer_python("nannyml"),
        "-I",
        script,
        folder,
        name,
        str(chunk_size),
        result,
    ]
    subprocess.run(command, check=True, env=os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"})
    return json.loads(result.read_text())


def _store(name: str, reference: list[list[float]], analysis: list[list[float]]) -> Path:
    home = WORK / "estimation" / f"{name}-{len(reference)}-{len(analysis)}"
    if not home.exists():
        draft = home.with_name("draft")
        shutil.rmtree(draft, ignore_errors=True)
        traces = (
            Trace(
                trace_id=trace_id_of(number),
                created=timestamp(_START + number * _STEP),
                tags=["predict", "online"],
                output=_output(int(said), probability),
                feedback=int(truth) if number < len(reference) else None,
            )
            for number, (truth, said, probability) in enumerate([*reference, *analysis])
        )
        with closing(SqliteCollection(draft / "traces.sqlite")) as collection:
            for some in chunk(traces, 5000):
                collection.insert([Record.of(to_document(trace)) for trace in some])
        draft.rename(home)
    return home / "traces.sqlite"


def _estimates(store: Path, first: int, chunks: int, size: int) -> tuple[list[Estimate], float]:
    configure(tracing_database_factory=lambda: SqliteDriver(store))
    function = function_of(predict)
    assert function is not None
    monitor = Monitor(Deployment(function.name, [function], runtime.current), function)
    estimates = []
    began = time.process_time()
    for start in range(first, first + chunks * size, size):
        since = _START + start * _STEP
        estimate = monitor.estimate(Period(since, since + (size - 1) * _STEP))
        assert isinstance(estimate, Estimate), estimate
        estimates.append(estimate)
    return estimates, time.process_time() - began


def _compare(folder: Path, name: str, size: int, most_chunks: int | None) -> list[list[str]]:
    peer = _peer(folder, name, size)
    reference = np.array(peer["reference"])
    chunks = np.array(peer["analysis"]).reshape(-1, size, 3)[:most_chunks]
    store = _store(name, peer["reference"], chunks.reshape(-1, 3).tolist())
    estimates, seconds = _estimates(store, len(reference), len(chunks), size)

    measures: dict[str, Callable[[Any], float]] = {
        "accuracy": lambda rows: np.mean(rows[:, 0] == rows[:, 1]),
        "auc": lambda rows: roc_auc_score(rows[:, 0], rows[:, 2]),
    }
    lines = []
    for metric, measure in measures.items():
        truth = np.array([measure(rows) for rows in chunks])
        ours = [estimate.metrics[metric] for estimate in estimates]
        low, high = np.array([estimate.intervals[metric] for estimate in estimates]).T
        guesses = (measure(reference), peer[metric][: len(chunks)], ours)
        lines.append(
            [
                f"{name}, {metric}",
                *(f"{np.abs(guess - truth).mean():.4f}" for guess in guesses),
                f"{_TARGETS[name]}" if metric == "accuracy" else "",
                f"{np.sum((low <= truth) & (truth <= high))} of {len(chunks)}",
                f"{seconds / len(chunks):.2f}",
            ]
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the data sets")
    parser.add_argument("--chunk-size", type=int, default=5000, help="calls in each estimate")
    parser.add_argument("--chunks", type=int, help="estimate only this many of each data set")
    options = parser.parse_args()
    lines = [
        line
        for name in _TARGETS
        for line in _compare(options.data.resolve(), name, options.chunk_size, options.chunks)
    ]
    print(
        "| Mean error | Assume no change | NannyML | GreatAI | Target "
        "| Truth in GreatAI's interval | CPU seconds an estimate |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for line in lines:
        print(f"| {' | '.join(line)} |")


if __name__ == "__main__":
    main()
