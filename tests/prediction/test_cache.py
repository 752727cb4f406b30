import asyncio
import io
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pydantic import BaseModel
from werkzeug.datastructures import ImmutableDict

from great_ai import ClassificationOutput, GreatAI, configure, log_metric
from tests.stored import stored_traces


def hits(*arguments):
    function = GreatAI.create(lambda value: 0)
    return ["cached" in function(argument).tags for argument in arguments]


def test_equal_values_of_other_types_miss():
    assert hits(1, 1.0, True, [1], [True], (1,), "1", np.int64(1), 1) == [False] * 8 + [True]


def test_frames_are_compared_by_content():
    numbers = np.arange(10_000.0).reshape(-1, 2)
    frame = pd.DataFrame(numbers, columns=["a", "b"])
    rebuilt = pd.DataFrame(frame.to_dict("records"), index=list(range(5000)))
    changed = frame.copy()
    changed.iloc[2500, 1] += 1
    assert hits(frame, rebuilt, frame.rename(columns={"a": "c"}), changed) == [
        False,
        True,
        False,
        False,
    ]


def test_arrays_are_compared_by_shape_and_dtype_too():
    zeros = np.zeros(4)
    assert hits(zeros, zeros.reshape(2, 2), zeros.view("i8"), np.zeros(8)[::2]) == [False] * 3 + [
        True
    ]


def test_a_default_is_the_same_as_passing_it():
    power = GreatAI.create(lambda x, n=2: x**n)
    power(3)
    assert "cached" in power(n=2, x=3).tags


def test_a_hit_has_its_own_trace_with_the_metrics():
    @GreatAI.create
    def measured(x):
        log_metric("m", [x])

    first = measured(1)
    first.logged_values["metric:measured:m"].append("changed")
    second = measured(1)
    assert first.trace_id != second.trace_id
    assert second.logged_values["metric:measured:m"] == [1]
    assert [trace.tags[-1] for trace in stored_traces()] == ["development", "cached"]


def test_mutation_reaches_neither_the_cache_nor_the_trace():
    @GreatAI.create
    def take_last(items: list[int]):
        return ClassificationOutput(items.pop(), 1, explanation=items)

    for _ in range(3):
        trace = take_last([1, 2, 3])
        assert trace.input == [1, 2, 3]
        assert trace.output == ClassificationOutput(3, 1, [1, 2])
        trace.output.explanation.clear()
    assert [trace.input for trace in stored_traces()] == [[1, 2, 3]] * 3


def test_the_least_recently_used_goes_first():
    configure(prediction_cache_size=2)
    assert hits("a", "b", "a", "c", "a", "b") == [False, False, True, False, True, False]


def test_the_cache_can_be_turned_off():
    uncached = GreatAI.create(cache=False)(lambda: 0)
    assert "cached" not in uncached().tags + uncached().tags
    configure(prediction_cache_size=0)
    assert hits(1, 1) == [False, False]


def test_what_is_not_data_is_not_cached():
    thing = object()
    assert hits(thing, thing) == [False, False]
    make = GreatAI.create(lambda: object())
    assert make().output is not make().output


def test_failures_are_not_cached():
    answers = iter([ValueError("once"), "fine"])

    @GreatAI.create
    def flaky():
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    with pytest.raises(ValueError, match="once"):
        flaky()
    assert flaky().output == "fine"


def test_identical_calls_from_many_threads_run_once():
    runs, together = [], threading.Barrier(20)

    @GreatAI.create
    def slow(x):
        runs.append(x)
        time.sleep(0.2)
        return [x]

    with ThreadPoolExecutor(20) as pool:
        traces = list(pool.map(lambda _: (together.wait(), slow(1))[1], range(20)))
    assert runs == [1]
    assert len({id(trace.output) for trace in traces}) == len(stored_traces()) == 20


def test_waiters_share_a_failure_but_outlive_a_cancelled_run():
    runs = []

    @GreatAI.create
    async def slow(x):
        runs.append(x)
        await asyncio.sleep(0.05)
        return 1 / x

    async def scenario():
        failures = await asyncio.gather(slow(0), slow(0), return_exceptions=True)
        first, second, third = (asyncio.create_task(slow(1)) for _ in range(3))
        await asyncio.sleep(0)
        first.cancel()
        second.cancel()
        return [type(failure) for failure in failures], (await third).output

    assert asyncio.run(scenario()) == ([ZeroDivisionError] * 2, 1)
    assert runs == [0, 1, 1]


def test_a_field_that_was_set_differs_from_its_default():
    class Patch(BaseModel):
        a: int = 0

    assert hits(Patch(), Patch(a=0), Patch()) == [False, False, True]


def test_large_outputs_are_not_kept_and_frozen_ones_are_no_trouble():
    zeros = GreatAI.create(lambda size: np.zeros(size))
    assert ["cached" in zeros(size).tags for size in (10, 10, 10**6, 10**6)] == [
        False,
        True,
        False,
        False,
    ]
    assert GreatAI.create(lambda x: x)(ImmutableDict(a=[1])).output == {"a": [1]}


def test_an_argument_that_cannot_be_read_still_reaches_the_function():
    file = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(file, "PNG")
    cut_short = Image.open(io.BytesIO(file.getvalue()[:300]))
    assert GreatAI.create(lambda image: image.width)(cut_short).output == 64
    assert len(stored_traces()) == 1


@pytest.mark.parametrize("is_submitted", [False, True])
def test_a_call_that_used_an_uncached_function_is_not_kept(is_submitted):
    ticks = itertools.count()

    @GreatAI.create(cache=False)
    def live(x):
        return next(ticks)

    @GreatAI.create
    async def middle(x):
        if x == "fixed":
            return -1
        return (await live.submit(x) if is_submitted else live(x)).output

    @GreatAI.create
    async def outer(x):
        return (await middle(x)).output

    assert [asyncio.run(outer("live")).output for _ in range(3)] == [0, 1, 2]
    assert ["cached" in asyncio.run(outer("fixed")).tags for _ in range(2)] == [False, True]
