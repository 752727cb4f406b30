"""The table's rows: what each measures, and what GreatAI should reach."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from benchmarks.serving.apps.work import SLEEP_SECONDS
from benchmarks.serving.contestants import CONTESTANTS, OURS
from benchmarks.serving.workloads import FRAME_ROWS

SERVERS = tuple(name for name in CONTESTANTS if name != "asgi")
SLEEPER_CONNECTIONS = 256
FLATNESS = "flatness"
FLATNESS_REQUESTS = (100_000, 1_000_000)
FLATNESS_TOLERANCE = 0.1

Metric = Literal["per_second", "median_ms", "memory_mb", "cpu_us_per_request"]
UNITS: dict[Metric, str] = {
    "per_second": "requests/s",
    "median_ms": "median ms",
    "memory_mb": "MB",
    "cpu_us_per_request": "CPU µs",
}


@dataclass(frozen=True)
class Target:
    """A bound on our figure divided by a baseline: the best of some peers, or a constant."""

    ratio: float | None
    """`None` where the ratio is only reported."""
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
        return operator.ge if self.more_is_better else operator.le


def _against(peer: str, ratio: float | None = None) -> Target:
    return Target(ratio, CONTESTANTS[peer].label, (peer,))


ROWS = {
    "greeter": Row(
        "Greeter, 32 connections",
        "greeter",
        32,
        "per_second",
        (_against("mosec", 1), _against("fastapi", 1.6), _against("mosec-batched")),
    ),
    "classifier": Row(
        "Classifier, batched, 32 connections",
        "classifier",
        32,
        "per_second",
        (_against("mlserver", 2.5), _against("mosec-batched")),
        SERVERS,
    ),
    "greeter-latency": Row(
        "Greeter, 1 connection", "greeter", 1, "median_ms", (_against("fastapi", 1.3),)
    ),
    "classifier-latency": Row(
        "Classifier, batched, 1 connection",
        "classifier",
        1,
        "median_ms",
        (_against("fastapi", 1.3),),
        SERVERS,
    ),
    "unbatched-latency": Row(
        "Classifier, unbatched, 1 connection",
        "classifier-unbatched",
        1,
        "median_ms",
        (_against("fastapi", 1.3),),
        tuple(name for name in SERVERS if name != "mosec-batched"),
    ),
    "frame": Row(
        f"A frame of {FRAME_ROWS:,} rows",
        "frame",
        1,
        "cpu_us_per_request",
        (_against("fastapi", 1.3),),
        (OURS, "fastapi"),
    ),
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
        (_against("mlserver", 2),),
        (OURS, "mlserver"),
    ),
    "memory": Row(
        "Greeter's memory", "greeter", 32, "memory_mb", (Target(1, "120 MB", constant=120),)
    ),
}
