"""Runs the contestants in turns, one at a time, so that a slow spell hits them alike."""

import sys
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.serving.audit import AuditError, audit_traces, await_right_answer
from benchmarks.serving.contestants import CONTESTANTS, OURS, Contestant
from benchmarks.serving.rows import FLATNESS, FLATNESS_REQUESTS, Row
from benchmarks.serving.servers import Server
from benchmarks.serving.workloads import Workload
from benchmarks.serving.wrk import Load, run_wrk

WARM_UP_SECONDS = 1
IDLE_CPU_LIMIT = 0.02  # Of one core. A server that idles above it is paused between its turns.


@dataclass(frozen=True)
class Run:
    """One contestant's turn."""

    workload: str
    connections: int
    contestant: str
    per_second: float
    median_ms: float
    p99_ms: float
    memory_mb: float
    cpu_us_per_request: float
    failed: int


@dataclass
class Results:
    """Everything measured."""

    runs: list[Run] = field(default_factory=list)
    memory_mb_by_requests: dict[int, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


@dataclass
class _Entry:
    contestant: Contestant
    server: Server
    is_paused_when_idle: bool = False
    loads: list[Load] = field(default_factory=list)

    def take_turn(self, connections: int, seconds: int) -> Run:
        contestant, server = self.contestant, self.server
        bodies = list(map(contestant.body, contestant.workload.texts))
        if self.is_paused_when_idle:
            server.resume()
        cpu_before = server.cpu_seconds()
        load = run_wrk(
            server.url + contestant.path, bodies, connections=connections, seconds=seconds
        )
        cpu_seconds = server.cpu_seconds() - cpu_before
        self.loads.append(load)
        time.sleep(0.2)  # It finishes the requests that wrk abandoned before the next one starts.
        if self.is_paused_when_idle:
            server.pause()
        return Run(
            workload=contestant.workload.name,
            connections=connections,
            contestant=contestant.name,
            per_second=load.per_second,
            median_ms=load.median_ms,
            p99_ms=load.p99_ms,
            memory_mb=server.memory_mb(),
            cpu_us_per_request=cpu_seconds * 1e6 / max(load.answered, 1),
            failed=load.failed,
        )

    def audit(self) -> str:
        self.server.resume()
        return audit_traces(self.server.url, self.loads, other_requests=1)


def measure_workload(
    workload: Workload,
    rows: Sequence[Row],
    chosen: Collection[str],
    folder: Path,
    results: Results,
    *,
    rounds: int,
    seconds: int,
) -> None:
    """Start the chosen contestants of a workload's rows, and add their runs to `results`."""
    names = [n for n in CONTESTANTS if n in chosen and any(n in row.contestants for row in rows)]
    if not names:
        return
    with ExitStack() as running:
        entries = _start(names, workload, folder, running)
        results.notes += _pause_restless(entries)
        for connections in dict.fromkeys(row.connections for row in rows):
            for entry in entries:
                entry.take_turn(connections, WARM_UP_SECONDS)
            for round_number in range(rounds):
                first = round_number % len(entries)
                for entry in entries[first:] + entries[:first]:
                    results.runs.append(_shown(entry.take_turn(connections, seconds)))
        if OURS in names:
            results.notes.append(f"{workload.name}: {entries[names.index(OURS)].audit()}.")


def measure_flatness(greeter: Workload, folder: Path, results: Results) -> None:
    """Read our memory as the count of requests passes each mark."""
    with ExitStack() as running:
        (entry,) = _start([OURS], greeter, folder, running)
        for mark in FLATNESS_REQUESTS:
            while (answered := sum(load.answered for load in entry.loads)) < mark:
                run = _shown(entry.take_turn(32, 2 if mark - answered < 100_000 else 10))
                if run.failed or not run.per_second:
                    raise AuditError(f"Requests failed after the first {answered:,}.")
            results.memory_mb_by_requests[answered] = entry.server.memory_mb()
        results.notes.append(f"{FLATNESS}: {entry.audit()}.")


def _start(names: list[str], workload: Workload, folder: Path, running: ExitStack) -> list[_Entry]:
    entries = []
    for name in reversed(names):  # The peers start in the background while we wait for ours.
        contestant = CONTESTANTS[name](name, workload)
        entries.append(_Entry(contestant, running.enter_context(contestant.serve(folder / name))))
    for entry in entries:
        await_right_answer(entry.contestant, entry.server)
    return entries[::-1]


def _pause_restless(entries: list[_Entry]) -> list[str]:
    before = [entry.server.cpu_seconds() for entry in entries]
    time.sleep(1)
    notes = []
    for entry, start in zip(entries, before, strict=True):
        if (share := entry.server.cpu_seconds() - start) > IDLE_CPU_LIMIT:
            entry.is_paused_when_idle = True
            entry.server.pause()
            notes.append(
                f"{entry.contestant.workload.name}: {entry.contestant.label} used {share:.0%} "
                "of a core while idle, and was paused between its turns."
            )
    return notes


def _shown(run: Run) -> Run:
    print(
        f"{run.workload} c={run.connections:<3} {run.contestant:<14}{run.per_second:8,.0f}/s"
        f"  median {run.median_ms:6.2f} ms  p99 {run.p99_ms:6.1f} ms"
        f"  CPU {run.cpu_us_per_request:5.0f} us  {run.memory_mb:4.0f} MB  {run.failed} failed",
        file=sys.stderr,
    )
    return run
