"""Other libraries' decorators, between `create` and an async function."""

import asyncio
import contextvars
import functools
import inspect
from asyncio import run as run_to_its_end
from contextlib import closing

import pytest

from great_ai import GreatAI, parameter
from tests.server.in_process import predict


async def double(x: int):
    return x * 2


@functools.wraps(double)
def by_run(x):
    return asyncio.run(double(x))


@functools.wraps(double)
def by_imported_run(x):
    return run_to_its_end(double(x))


@functools.wraps(double)
def by_own_loop(x):
    with closing(asyncio.new_event_loop()) as loop:
        return loop.run_until_complete(double(x))


@functools.wraps(double)
def passed_on(x):
    return contextvars.copy_context().run(double, x)


@pytest.mark.parametrize("func", [by_run, by_imported_run, by_own_loop])
def test_one_that_runs_the_coroutine_makes_a_sync_function(func):
    wrapped = GreatAI.create(parameter("x", validate=bool)(func))
    assert not inspect.iscoroutinefunction(wrapped)
    assert wrapped(2).output == 4
    assert predict(wrapped, x=3).json()["output"] == 6


@pytest.mark.parametrize("func", [passed_on, functools.partial(passed_on)])
def test_one_that_passes_it_on_leaves_an_async_function(func):
    assert asyncio.run(GreatAI.create(func)(2)).output == 4


def test_an_async_layer_between_two_sync_ones_is_awaited():
    @functools.wraps(by_run)
    async def on_a_thread(x):
        return await asyncio.to_thread(by_run, x)

    outer = functools.wraps(on_a_thread)(lambda x: on_a_thread(x))
    assert asyncio.run(GreatAI.create(outer)(2)).output == 4


class Audit:
    def run(self):
        return None


@functools.wraps(double)
def mentions_run(x):
    """Passes the coroutine on, though its code names both `asyncio` and `run`."""
    if asyncio.iscoroutinefunction(double):
        Audit().run()
    return double(x)


def test_a_coroutine_is_awaited_whatever_the_decorators_code_mentions():
    def fresh():
        return GreatAI.create(mentions_run)

    assert asyncio.run(fresh()(2)).output == 4
    assert asyncio.run(fresh().submit(3)).output == 6
    assert predict(fresh(), x=4).json()["output"] == 8
    assert fresh().process_batch([5], concurrency=1)[0].output == 10
