import random
import subprocess
import sys

import numpy as np
import pytest

from great_ai import GreatAI, configure, set_seed


def test_it_resets_random_numpy_and_pytorch():
    import torch

    def draw():
        return random.random(), np.random.rand(), torch.rand(1).item()

    assert set_seed(7) == ["random", "numpy", "torch"]
    first = draw()
    set_seed(7)
    assert draw() == first
    set_seed(8)
    assert all(a != b for a, b in zip(draw(), first, strict=True))


def test_it_imports_no_library():
    code = "import sys, great_ai; print(great_ai.set_seed(1), 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['random'] False\n"


def test_configuring_seeds_once_and_none_seeds_nothing():
    configure(seed=5)
    assert np.random.rand() == np.random.RandomState(5).rand()

    expected = random.Random(5)
    draw = GreatAI.create(cache=False)(lambda: random.random())
    configure(seed=None)
    assert [draw().output, draw().output] == [expected.random(), expected.random()]


def test_trace_ids_do_not_depend_on_the_seed():
    echo = GreatAI.create(lambda x: x)
    tails = set()
    for _ in range(5):
        set_seed(0)
        tails.add(echo(1).trace_id[-12:])
    assert len(tails) == 5


@pytest.mark.parametrize("seed", [-1, 2**32, 1.5, "1"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(ValueError, match="whole number"):
        set_seed(seed)
