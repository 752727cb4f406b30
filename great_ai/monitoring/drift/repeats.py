"""Counting a burst of one input once. A client that retries is not a change in the data."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from great_ai.monitoring.drift.examples import Example

_UNLIKELY = 0.05


def repeats_in(
    calls: list[Example], training: list[Example], names: list[str], recent_size: int
) -> set[str]:
    """The ids of the calls that only repeat an input which came and went.

    An input that keeps coming, or that the training data has, is simply a common one.

    Args:
        calls: Those of both sides, oldest first.
        names: The features by which inputs are the same, which leaves out ids and dates.
    """
    positions_of: dict[Hashable, list[int]] = defaultdict(list)
    for position, call in enumerate(calls):
        positions_of[_input_of(call, names)].append(position)
    known = {_input_of(example, names) for example in training}

    repeats: set[str] = set()
    for each, positions in positions_of.items():
        if each not in known and _is_burst(positions, recent_size):
            repeats.update(calls[position].trace_id for position in positions[1:])
    return repeats


def _is_burst(positions: list[int], recent_size: int) -> bool:
    """Whether they lie within half as many calls as are recent, and closer than by chance."""
    span = (positions[-1] - positions[0]) / max(recent_size, 1)
    return span < 0.5 and len(positions) * span ** (len(positions) - 1) < _UNLIKELY


def _input_of(example: Example, names: list[str]) -> Hashable:
    if example.input_hash is not None:
        return example.input_hash
    values = map(example.features.get, names)
    return tuple(each.tobytes() if type(each) is np.ndarray else each for each in values)
