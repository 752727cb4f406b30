"""The work behind an answer, and the batching settings, shared by all the peers."""

import os
import pickle
from pathlib import Path
from typing import Any

WORKLOAD = os.environ.get("BENCHMARK_WORKLOAD", "greeter")
IS_CLASSIFIER = WORKLOAD.startswith("classifier")
IS_BATCHED = WORKLOAD == "classifier"

SLEEP_SECONDS = 0.05
# Among the fastest at 32 connections, of sizes 16 and 32 and waits from 0.5 to 50 ms.
MAX_BATCH_SIZE = 32
BATCH_WAIT_SECONDS = 0.01
MOSEC_WAIT_MILLISECONDS = 1


def greeting(name: str) -> str:
    return f"Hi {name}!"


def scores(orders: Any) -> list[float]:
    """A number for each row of a data frame."""
    return list((orders["price"] * orders["quantity"] * (1 - orders["discount"])).tolist())


def load_model() -> Any:
    """The `FieldModel` that the benchmark trained for this run."""
    return pickle.loads(Path(os.environ["BENCHMARK_MODEL"]).read_bytes())
