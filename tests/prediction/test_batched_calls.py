import asyncio

import numpy as np
import pytest

from great_ai import ArgumentValidationError, GreatAI, GreatAIError, parameter


def test_a_python_caller_passes_and_gets_one_item():
    @GreatAI.create(max_batch_size=4)
    @parameter("word", validate=lambda word: word != "no")
    def repeat(word: list[str], times: list[int] = 2, end: list[str] = ["!"]):  # noqa: B006
        return np.array([w * t + e for w, t, e in zip(word, times, end, strict=True)])

    trace = repeat("ab")
    assert (trace.output, trace.arguments) == ("abab!", {"word": "ab", "times": 2, "end": "!"})
    for bad in (["ab"], "no"):
        with pytest.raises(ArgumentValidationError):
            repeat(bad)


@pytest.mark.parametrize("result", [[], [1, 2], "a", None])
def test_the_wrong_number_of_outputs_is_an_error(result):
    @GreatAI.create(max_batch_size=4)
    async def broken(x: list[int]):
        return result

    with pytest.raises(GreatAIError, match="one output for each"):
        asyncio.run(broken(1))


def test_parameters_must_be_lists():
    def single(x: int): ...

    with pytest.raises(TypeError, match=r"list\[int\]"):
        GreatAI.create(max_batch_size=4)(single)
    with pytest.raises(TypeError, match="named lists"):
        GreatAI.create(max_batch_size=4)(lambda *items: items)
