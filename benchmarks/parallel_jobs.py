"""One timed job of `benchmarks.parallel`: `python parallel_jobs.py TOOL WORK COUNT`.

It runs in a fresh interpreter, which may be a peer's, imports nothing but the tool, and prints
the seconds from the pool's start to its end.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any

WORKERS = 2
WAIT_SECONDS = 0.05
TUNED_IN_FLIGHT = 256

Map = Callable[[Callable[[Any], Any], Iterable[Any], int], Iterable[Any]]


def trivial(item: int) -> int:
    return item + 1


def cpu(item: int) -> int:
    _compute(0.01)
    return item + 1


async def mixed(item: int) -> int:
    await asyncio.sleep(WAIT_SECONDS)
    _compute(0.0005)
    return item + 1


def _compute(seconds: float) -> None:
    """Burn this thread's CPU time, so that time spent without a core does not count as work."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(100))


def _loop() -> Map:
    return lambda func, items, count: map(func, items)


def _great_ai() -> Map:
    parallel_map = import_module("great_ai.utilities").parallel_map
    return lambda func, items, count: parallel_map(func, items)


def _old_great_ai(tuned: bool = False) -> Map:
    parallel_map = import_module("great_ai.utilities").parallel_map
    settings = {"chunk_size": TUNED_IN_FLIGHT} if tuned else {}
    return lambda func, items, count: parallel_map(func, items, concurrency=WORKERS, **settings)


def _joblib() -> Map:
    joblib = import_module("joblib")
    return lambda func, items, count: joblib.Parallel(WORKERS)(map(joblib.delayed(func), items))


def _multiprocess() -> Map:
    context = import_module("multiprocess").get_context("spawn")
    import_module("multiprocess.pool")

    def run(func: Callable[[Any], Any], items: Iterable[Any], count: int) -> Iterable[Any]:
        with context.Pool(WORKERS) as pool:
            # The size that `Pool.map` would choose.
            yield from pool.imap(func, items, chunksize=max(1, count // (4 * WORKERS)))

    return run


def _aiomultiprocess(tuned: bool = False) -> Map:
    pool_class = import_module("aiomultiprocess").Pool
    settings = {"childconcurrency": TUNED_IN_FLIGHT} if tuned else {}

    async def run(func: Callable[[Any], Any], items: Iterable[Any]) -> Any:
        async with pool_class(WORKERS, **settings) as pool:
            return await pool.map(func, items)

    return lambda func, items, count: asyncio.run(run(func, items))


TOOLS: dict[str, Callable[[], Map]] = {
    "plain loop": _loop,
    "parallel_map": _great_ai,
    "joblib": _joblib,
    "multiprocess": _multiprocess,
    "aiomultiprocess": _aiomultiprocess,
    "aiomultiprocess, tuned": lambda: _aiomultiprocess(tuned=True),
    "0.1.11": _old_great_ai,
    "0.1.11, tuned": lambda: _old_great_ai(tuned=True),
}


def main(tool: str, work: str, count: int) -> None:
    run = TOOLS[tool]()
    func = globals()[work.removeprefix("streamed ")]
    items = (item for item in range(count)) if work.startswith("streamed") else range(count)

    started = time.perf_counter()
    answered = 0
    for answered, result in enumerate(run(func, items, count), start=1):
        if result != answered:
            raise SystemExit(f"{tool} gave {result} in place of {answered}")
    seconds = time.perf_counter() - started
    if answered != count:
        raise SystemExit(f"{tool} answered {answered} of {count} items")
    print(seconds)


if __name__ == "__main__":
    if sys.platform == "linux":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:WORKERS])
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
