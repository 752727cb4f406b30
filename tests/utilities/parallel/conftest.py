from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import pytest

from great_ai.utilities import parallel_map, threaded_parallel_map


@pytest.fixture(scope="module")
def process_pool():
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["processes", "executor"])
def pickling_map(request):
    if request.param == "executor":
        return partial(parallel_map, executor=request.getfixturevalue("process_pool"))
    return partial(parallel_map, concurrency=2)


@pytest.fixture(params=["processes", "threads", "executor"])
def any_map(request):
    if request.param == "executor":
        return partial(parallel_map, executor=request.getfixturevalue("process_pool"))
    mapper = parallel_map if request.param == "processes" else threaded_parallel_map
    return partial(mapper, concurrency=2)
