"""Compares `parallel_map` with its peers on two cores, and exits 1 if it misses a target.

Each job has a fresh interpreter, and the tools take turns within each round.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import WORK
from benchmarks.parallel_jobs import WORKERS
from benchmarks.peers import OLD_GREAT_AI, peer_python

OURS = "parallel_map"
ASYNC_PEERS = ["aiomultiprocess", "aiomultiprocess, tuned", "0.1.11", "0.1.11, tuned"]


class Work(NamedTuple):
    function: str
    items: int
    tools: list[str]
    unit: str = "s"


WORKS = {
    "trivial": Work("trivial", 100_000, [OURS, "joblib", "multiprocess"]),
    "cpu": Work("cpu", 1_000, [OURS, "plain loop"]),
    "async": Work("mixed", 10_000, [OURS, *ASYNC_PEERS]),
    "1M streamed": Work("streamed trivial", 1_000_000, [OURS], "MiB"),
    "10M streamed": Work("streamed trivial", 10_000_000, [OURS], "MiB"),
}


class Measurement(NamedTuple):
    value: float
    cores_lost: float
    """How much of the machine other programs, or other guests of its host, took meanwhile."""


def measure(tool: str, work: Work, scale: float) -> Measurement:
    python = peer_python(OLD_GREAT_AI) if tool.startswith("0.1.11") else sys.executable
    script = Path(__file__).with_name("parallel_jobs.py")
    command = [str(python), str(script), tool, work.function, str(round(work.items * scale))]
    WORK.mkdir(exist_ok=True)

    started, foreign_before, peak = time.perf_counter(), _foreign_cpu_seconds(), 0
    with subprocess.Popen(command, cwd=WORK, stdout=subprocess.PIPE, text=True) as job:
        while work.unit == "MiB" and job.poll() is None:
            peak = max(peak, _resident_bytes(job.pid))
            time.sleep(0.02)
        output, _ = job.communicate()
    if job.returncode:
        raise SystemExit(f"{tool} failed on {work.function}")
    cores_lost = (_foreign_cpu_seconds() - foreign_before) / (time.perf_counter() - started)
    return Measurement(peak / 2**20 if peak else float(output.split()[-1]), max(cores_lost, 0))


def _foreign_cpu_seconds() -> float:
    machine = psutil.cpu_times()
    busy = machine.user + machine.nice + machine.system + getattr(machine, "steal", 0)
    return float(busy - sum(os.times()[:4]))


def _resident_bytes(pid: int) -> int:
    with suppress(psutil.Error):
        job = psutil.Process(pid)
        return sum(each.memory_info().rss for each in [job, *job.children(recursive=True)])
    return 0


def verdicts(medians: dict[tuple[str, str], float], scale: float) -> list[tuple[str, float, bool]]:
    """Each target for which there are figures, with its ratio and whether that meets it."""
    figures = medians | {("async", "limit"): WORKS["async"].items * scale * 0.0005 / WORKERS}
    targets = [
        ("trivial: time over joblib's", ("trivial", OURS), ("trivial", "joblib"), 1),
        ("trivial: time over multiprocess's", ("trivial", OURS), ("trivial", "multiprocess"), 1.5),
        ("cpu: time over a plain loop's", ("cpu", OURS), ("cpu", "plain loop"), 1 / 1.8),
        ("async: time over the CPU limit", ("async", OURS), ("async", "limit"), 1.3),
        *[
            (f"async: time over {peer}", ("async", OURS), ("async", peer), 1)
            for peer in ASYNC_PEERS
        ],
        ("memory: 10M items over 1M", ("10M streamed", OURS), ("1M streamed", OURS), 1.2),
    ]
    return [
        (f"{name}, at most {bound:.3g}", ratio := figures[ours] / figures[other], ratio <= bound)
        for name, ours, other, bound in targets
        if ours in figures and other in figures
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of items")
    parser.add_argument("--only", nargs="+", choices=WORKS, default=list(WORKS))
    arguments = parser.parse_args()

    runs: dict[tuple[str, str], list[Measurement]] = defaultdict(list)
    for _ in range(arguments.rounds):
        for name in arguments.only:
            for tool in WORKS[name].tools:
                runs[name, tool].append(measure(tool, WORKS[name], arguments.scale))

    print("| Work | Tool | Median | Range | Cores lost |\n|---|---|--:|--:|--:|")
    medians = {}
    for (name, tool), measurements in runs.items():
        values = [each.value for each in measurements]
        median = medians[name, tool] = statistics.median(values)
        print(
            f"| {name} | {tool} | {median:.2f} {WORKS[name].unit} "
            f"| {min(values):.2f} to {max(values):.2f} "
            f"| {statistics.median(each.cores_lost for each in measurements):.2f} |"
        )

    print("\n| Target | Ratio | Met |\n|---|--:|---|")
    results = verdicts(medians, arguments.scale)
    for target, ratio, is_met in results:
        print(f"| {target} | {ratio:.3f} | {'yes' if is_met else 'no'} |")
    sys.exit(0 if all(is_met for _, _, is_met in results) else 1)


if __name__ == "__main__":
    main()
