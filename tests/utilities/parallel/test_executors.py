import asyncio
import itertools
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

from great_ai.utilities import WorkerException, parallel_map
from great_ai.utilities.parallel.cpus import available_cpus

from .helpers import wait_until


@pytest.fixture
def client(dask_cluster):
    dask_cluster.wait_for_workers(2, timeout=60)
    return dask_cluster


def test_dask_runs_async_items_on_both_workers(client):
    async def work(item):
        await asyncio.sleep(0.2)
        return item, os.getpid()

    items, pids = zip(*parallel_map(work, range(1000), executor=client), strict=True)
    assert items == tuple(range(1000))
    assert set(pids) == set(client.run(os.getpid).values())


def test_dask_keeps_one_copy_of_a_large_function_in_each_worker(client):
    weights, calls = bytes(200_000), []

    def work(item):
        calls.append(len(weights))
        return os.getpid(), len(calls)

    # Equal calls on an executor that merges them by default, twice over.
    results = [
        result
        for _ in range(2)
        for result in parallel_map(work, [0] * 20, executor=client.get_executor(), chunk_size=1)
    ]
    assert len(set(results)) == 40


def test_a_dask_failure_names_its_item(client):
    with pytest.raises(WorkerException, match="Item 3 failed with ZeroDivisionError"):
        list(parallel_map(lambda x: 1 / (3 - x), itertools.count(), executor=client))


def test_dask_finishes_when_a_worker_is_killed_mid_job(client, tmp_path):
    weights = bytes(200_000)

    def work(item):
        if item == 40 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.01)
        return item + weights[0]

    assert list(parallel_map(work, range(150), executor=client)) == list(range(150))
    assert (tmp_path / "killed").exists()


def test_every_thread_of_a_pool_larger_than_the_machine_gets_work(tmp_path):
    size = 2 * available_cpus() + 1

    def wait_for_the_others(item):
        (tmp_path / str(item)).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == size)
        return item

    with ThreadPoolExecutor(size) as pool:
        results = parallel_map(wait_for_the_others, range(size), executor=pool)
        assert list(results) == list(range(size))


def test_a_broken_executor_is_an_error():
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        for _ in range(2):
            with pytest.raises(WorkerException, match="BrokenProcessPool"):
                list(parallel_map(lambda status: os._exit(status), [1], executor=pool))


def test_stopping_early_cancels_what_is_queued_and_leaves_the_executor_open(tmp_path):
    def work(item):
        (tmp_path / str(item)).touch()
        time.sleep(0.2)

    with ThreadPoolExecutor(1) as pool:
        results = parallel_map(work, range(50), executor=pool, concurrency=50)
        next(results)
        results.close()
        assert pool.submit(abs, -1).result() == 1
    assert len(list(tmp_path.iterdir())) < 50
