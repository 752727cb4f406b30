import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from great_ai import GreatAI, RegressionOutput, configure, log_metric, save_model, use_model
from great_ai.large_file import LargeFileMongo
from great_ai.utilities import WorkerException
from tests.server.running import write_app
from tests.stored import stored_traces


def scaling(folder):
    def load(path):
        with (folder / "loads").open("a") as log:
            print(os.getpid(), file=log)
        return int(path.read_text())

    @GreatAI.create
    def inner(x: int):
        return x

    @GreatAI.create
    @use_model("factor", loader=load)
    def scale(x: int, model) -> RegressionOutput:
        time.sleep(0.005)
        return RegressionOutput(inner(x).output * model, os.getpid())

    Path("factor").write_text("3")
    save_model("factor", "factor")
    return scale


def check_scaled(traces, count):
    assert [trace.output.value for trace in traces] == [3 * x for x in range(count)]
    assert {trace.models[0].version for trace in traces} == {0}
    assert {t.trace_id for t in stored_traces(conjunctive_tags=["scale"])} == {
        t.trace_id for t in traces
    }
    assert len(stored_traces(conjunctive_tags=["inner"])) == count
    loads = Path("loads").read_text().split()
    assert len(loads) == len(set(loads))
    assert str(os.getpid()) not in loads


def test_workers_load_the_callers_version_once_and_each_trace_is_stored_once(tmp_path):
    scale = scaling(tmp_path)
    assert scale.version.endswith("v0")
    Path("factor").write_text("5")
    save_model("factor", "factor")
    check_scaled(scale.process_batch(range(40), concurrency=2), 40)


def test_a_cluster_gets_models_from_the_store_and_survives_a_killed_worker(
    tmp_path, dask_cluster, mongo_url
):
    LargeFileMongo.configure_credentials(
        mongo_connection_string=mongo_url, mongo_database=tmp_path.name
    )
    configure()
    victim = next(iter(dask_cluster.run(os.getpid).values()))
    dask_cluster.run(os.chdir, str(tmp_path))

    def inputs():
        yield from range(150)
        os.kill(victim, 9)
        yield from range(150, 200)

    check_scaled(scaling(tmp_path).process_batch(inputs(), executor=dask_cluster), 200)


def test_async_items_overlap_also_from_inside_a_running_loop():
    running = []

    @GreatAI.create
    async def wait(x: int):
        running.append(x)
        while len(running) < 5:
            await asyncio.sleep(0.01)
        return x

    async def notebook():
        return wait.process_batch(range(5), concurrency=1, do_not_persist_traces=True)

    assert [trace.output for trace in asyncio.run(notebook())] == [0, 1, 2, 3, 4]
    assert stored_traces() == []


@pytest.mark.parametrize("is_async", [False, True])
def test_a_batched_function_gets_batches_and_a_failure_stays_its_items(is_async):
    def invert(x: list[int]):
        log_metric("size", len(x), disable_logging=True)
        return [1 / each for each in x]

    async def awaited(x: list[int]):
        return invert(x)

    function = GreatAI.create(max_batch_size=4)(awaited if is_async else invert)
    with ThreadPoolExecutor(1) as pool:
        traces = function.process_batch(
            [1, 2, 2, 4, 5, 0, "x", 1], executor=pool, concurrency=1, ignore_exceptions=True
        )
    assert [trace.output for trace in traces] == [1, 0.5, 0.5, 0.25, 0.2, None, None, 1]
    assert [t.exception.partition(":")[0] for t in traces[5:7]] == [
        "ZeroDivisionError",
        "ArgumentValidationError",
    ]
    assert traces[0].logged_values["metric:invert:size"] == 3
    assert "cached" in traces[2].tags
    assert len(stored_traces()) == 8


def test_a_failure_is_raised_with_its_index_after_its_trace_is_stored():
    divide = GreatAI.create(lambda a, b: a / b)
    with pytest.raises(WorkerException) as failure:
        divide.process_batch([(1, 2), {"b": 0, "a": 1}], unpack_arguments=True, concurrency=1)
    assert (failure.value.index, failure.value.original_type) == (1, "ZeroDivisionError")
    assert [trace.output for trace in stored_traces()] == [0.5, None]


def test_frames_empty_input_and_mistakes():
    add = GreatAI.create(lambda a, b: a + b)
    with ThreadPoolExecutor(1) as pool:
        [trace] = add.process_batch(
            pd.DataFrame({"b": [1], "a": [2]}), unpack_arguments=True, executor=pool
        )
        assert trace.input == {"a": 2, "b": 1}
        assert add.process_batch([], executor=pool) == []
        with pytest.raises(TypeError, match="tuple or a dict"):
            add.process_batch(["ab"], unpack_arguments=True, executor=pool)
    with pytest.raises(TypeError, match="single one"):
        add.process_batch("text")
    with pytest.raises(FileNotFoundError, match="absent"):
        GreatAI.create(use_model("absent")(lambda x, model: x)).process_batch([1])


def test_a_script_without_a_guard_and_a_module_with_unpicklable_state():
    module = """
        import sqlite3
        from great_ai import GreatAI
        DATABASE = sqlite3.connect(":memory:", check_same_thread=False)

        @GreatAI.create
        def double(x: int):
            return DATABASE.execute("SELECT ? * 2", [x]).fetchone()[0]
    """
    script = """
        from __future__ import annotations
        from dataclasses import dataclass
        from great_ai import GreatAI, parameter
        from library import double

        @dataclass
        class Box:
            size: int

        @GreatAI.create
        @parameter("box", validate=lambda box: box.size >= 0)
        def grow(box: Box) -> Box:
            return grow(Box(1)).output if box.size == 0 else Box(double(box.size).output)

        assert [t.output for t in grow.process_batch([Box(0), Box(2)])] == [Box(2), Box(4)]
    """
    write_app(module, "library.py")
    subprocess.run([sys.executable, write_app(script)], check=True)
    assert len(stored_traces()) == 5
