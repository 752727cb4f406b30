"""The table's rows: what each measures, and what GreatAI should reach."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from benchmarks.serving.apps.work import SLEEP_SECONDS
from benchmarks.serving.contestants import CONTESTANTS, OURS

MODEL_SERVERS = ("bentoml", "litserve", "mlserver")
SLEEPER_CONNECTIONS = 256
FLATNESS = "flatness"
FLATNESS_REQUESTS = (100_000, 1_000_000)
FLATNESS_TOLERANCE = 0.1

Metric = Literal["per_second", "median_ms", "memory_mb"]
UNITS: dict[Metric, str] = {"per_second": "requests/s", "median_ms": "median ms", "memory_mb": "MB"}


@dataclass(frozen=True)
class Target:
    """A bound on our figure divided by a baseline: the best of some peers, or a constant."""

    ratio: float
    baseline_name: str
    peers: tuple[str, ...] = ()
    constant: float | None = None


@dataclass(frozen=True)
class Row:
    """Rows with the same workload and connections read the same runs."""

    title: str
    workload: str
    connections: int
    metric: Metric
    targets: tuple[Target, ...]
    contestants: tuple[str, ...] = tuple(CONTESTANTS)

    @property
    def more_is_better(self) -> bool:
        return self.metric == "per_second"

    @property
    def meets(self) -> Callable[[float, float], bool]:
        return operator.ge if self.more_is_better else operator.lt


def _against_model_servers(ratio: float) -> Target:
    return Target(ratio, "the best model server", MODEL_SERVERS)


def _latency(title: str, workload: str) -> Row:
    return Row(f"{title}, 1 connection", workload, 1, "median_ms", (_against_model_servers(1),))


ROWS = {
    "greeter": Row(
        "Greeter, 32 connections",
        "greeter",
        32,
        "per_second",
        (Target(1, "FastAPI", ("fastapi",)), _against_model_servers(3)),
    ),
    "classifier": Row(
        "Classifier, batched, 32 connections",
        "classifier",
        32,
        "per_second",
        (_against_model_servers(2.5),),
    ),
    "greeter-latency": _latency("Greeter", "greeter"),
    "classifier-latency": _latency("Classifier, batched", "classifier"),
    "unbatched-latency": _latency("Classifier, peers' batching off", "classifier-unbatched"),
    "async": Row(
        f"Awaiting {SLEEP_SECONDS * 1000:.0f} ms, {SLEEPER_CONNECTIONS} connections",
        "sleeper",
        SLEEPER_CONNECTIONS,
        "per_second",
        (Target(0.75, "the ideal", constant=SLEEPER_CONNECTIONS / SLEEP_SECONDS),),
        (OURS, "fastapi"),
    ),
    "mongodb": Row(
        "Greeter on MongoDB, 32 connections",
        "mongodb",
        32,
        "per_second",
        (Target(2, "MLServer", ("mlserver",)),),
        (OURS, "mlserver"),
    ),
    "memory": Row(
        "Greeter's memory", "greeter", 32, "memory_mb", (Target(1, "120 MB", constant=120),)
    ),
}
