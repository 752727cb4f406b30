"""Worker processes start clean, and always end."""

import asyncio
import ctypes
import itertools
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from great_ai.utilities import WorkerException, parallel_map
from great_ai.utilities.parallel.cpus import available_cpus

from .helpers import is_gone, run_script, script_command, wait_until


@pytest.fixture(autouse=True)
def no_child_is_left():
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    ("die", "cause"),
    [(lambda: os._exit(1), "exit code 1"), (lambda: os.kill(os.getpid(), 9), "signal 9")],
)
def test_a_dead_worker_is_an_error_even_when_failures_are_ignored(die, cause):
    def work(item):
        return die() if item else time.sleep(600)

    with pytest.raises(WorkerException, match=cause) as caught:
        list(parallel_map(work, [0, 1], concurrency=2, ignore_exceptions=True))
    assert caught.value.index == 1


def test_a_death_is_noticed_though_a_forked_process_holds_the_pipe():
    def work(item):
        native = ctypes.PyDLL(None)
        if (pid := native.fork()) == 0:
            native.sleep(600)
        Path("pid").write_text(str(pid))
        os._exit(3)

    with pytest.raises(WorkerException, match="exit code 3"):
        list(parallel_map(work, [0]))
    wait_until(lambda: is_gone(int(Path("pid").read_text())))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_large_item_for_a_dead_worker_is_an_error_though_its_fork_lives():
    def work(item):
        if os.fork() == 0:
            time.sleep(600)
        Path("pid").write_text(str(os.getpid()))

    def items():
        yield 0
        worker = psutil.Process(int(Path("pid").read_text()))
        worker.kill()
        wait_until(lambda: is_gone(worker.pid))
        yield bytes(2**22)

    with pytest.raises(WorkerException, match="signal 9"):
        list(parallel_map(work, items(), concurrency=1, chunk_size=1))


def test_async_items_go_on_while_the_caller_is_busy():
    async def work(item):
        while item and not Path(f"after {item - 1}").exists():
            await asyncio.sleep(0.01)
        if item:
            asyncio.get_running_loop().call_later(0.05, Path(f"after {item}").touch)
        return bytes(2**22)

    results = parallel_map(work, range(3), concurrency=1, chunk_size=3)
    next(results)
    Path("after 0").touch()
    wait_until(Path("after 2").exists)
    assert len(list(results)) == 2


def test_workers_get_the_interpreters_flags():
    python, script = script_command("""
        import sys
        from great_ai.utilities import parallel_map
        print(*parallel_map(lambda _: sys.flags.utf8_mode + sys.flags.bytes_warning, [0]))
    """)
    assert subprocess.check_output([python, "-X", "utf8", "-b", script], text=True) == "2\n"


def test_a_worker_that_cannot_start_is_an_error(monkeypatch):
    monkeypatch.setenv("PYTHONHOME", "nowhere")
    with pytest.raises(WorkerException, match="died"):
        list(parallel_map(len, [bytes(2**22)]))


def test_leaving_the_loop_ends_busy_workers():
    for _ in parallel_map(lambda item: item and time.sleep(600), itertools.count()):
        workers = psutil.Process().children()
        break
    assert any(is_gone(worker.pid) for worker in workers)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("prefix", ["", "async "])
def test_no_worker_outlives_an_interrupted_or_killed_caller(how, prefix):
    command = script_command(f"""
        import os, signal, time
        from great_ai.utilities import parallel_map
        signal.signal(signal.SIGINT, signal.default_int_handler)
        {prefix}def work(item):
            os.write(1, b"%d\\n" % os.getpid())
            time.sleep(600)
        list(parallel_map(work, range(9), concurrency=2))
    """)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as caller:
        pids = [int(caller.stdout.readline()) for _ in range(2)]
        os.killpg(caller.pid, how)  # a terminal signals the whole group
        _, errors = caller.communicate(timeout=60)
    assert errors.count("Traceback") == (1 if how == signal.SIGINT else 0)
    wait_until(lambda: all(map(is_gone, pids)))


def test_a_script_ends_with_maps_unfinished_and_its_workers_prints_shown(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    output = run_script("""
        import asyncio, itertools
        from great_ai.utilities import parallel_map, threaded_parallel_map
        first = parallel_map(lambda item: item or print("hello"), itertools.count())
        second = threaded_parallel_map(asyncio.sleep, itertools.count())
        next(first), next(second)
    """)
    assert output == "hello\n"


def test_a_worker_exits_normally_after_the_last_item():
    def work(item):
        __import__("atexit").register(Path("farewell").touch)

    list(parallel_map(work, [0]))
    assert Path("farewell").exists()


def test_large_items_and_results_cross_at_once():
    results = parallel_map(lambda data: data * 2, [bytes(2**22)] * 12, chunk_size=1)
    assert [len(result) for result in results] == [2**23] * 12


def test_a_map_inside_a_map():
    assert list(parallel_map(lambda n: sum(parallel_map(abs, range(n))), [4])) == [6]


def test_there_is_a_worker_for_each_core_and_none_idle():
    count = available_cpus()
    assert len(set(parallel_map(lambda _: os.getpid(), range(count * 3)))) == count
    siblings = parallel_map(lambda _: len(psutil.Process().parent().children()), [0], concurrency=9)
    assert list(siblings) == [len(psutil.Process().children()) + 1]


def test_a_worker_imports_little():
    heavy = {"numpy", "pydantic", "asyncio", "tqdm"}
    assert list(parallel_map(lambda _: heavy & set(sys.modules), [0])) == [set()]


def test_workers_share_the_cores_between_their_native_threads(monkeypatch):
    def threads(_):
        import sklearn  # noqa: F401
        from threadpoolctl import threadpool_info

        return {pool["num_threads"] for pool in threadpool_info()}

    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        monkeypatch.delenv(name)
    assert list(parallel_map(threads, [0])) == [{1}]
    assert "OMP_NUM_THREADS" not in os.environ
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert list(parallel_map(os.getenv, ["MKL_NUM_THREADS"])) == ["3"]
