"""Seeding of random number generators."""

import random
import sys
from collections.abc import Callable
from typing import Any

_SEEDERS: dict[str, Callable[[Any, int], object]] = {
    "numpy": lambda numpy, seed: numpy.random.seed(seed),
    "torch": lambda torch, seed: torch.manual_seed(seed),
    "tensorflow": lambda tensorflow, seed: tensorflow.random.set_seed(seed),
    "cupy": lambda cupy, seed: cupy.random.seed(seed),
}


def set_seed(seed: int) -> list[str]:
    """Reset the generators of `random` and of NumPy, PyTorch, TensorFlow and CuPy.

    Only libraries that are already imported are seeded; none is imported for it.

    Args:
        seed: A whole number from 0 to 2**32 - 1.

    Returns:
        The names of the libraries that were seeded.
    """
    if not hasattr(seed, "__index__") or not 0 <= seed < 2**32:
        raise ValueError(f"A seed is a whole number from 0 to 2**32 - 1, not {seed!r}.")
    random.seed(int(seed))
    imported = [name for name in _SEEDERS if sys.modules.get(name) is not None]
    for name in imported:
        _SEEDERS[name](sys.modules[name], int(seed))
    return ["random", *imported]
