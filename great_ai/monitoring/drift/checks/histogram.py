"""The bars of a plot of numbers, between round edges."""

from itertools import pairwise

import numpy as np

from great_ai.monitoring.drift.checks.finding import Bars
from great_ai.monitoring.drift.significance import Numbers

_BINS = 12


def histogram(*sides: Numbers) -> Bars:
    together = np.concatenate(sides)
    distinct = np.unique(together)
    if len(distinct) <= _BINS:
        counts = [(side[:, None] == distinct).sum(axis=0) for side in sides]
        return Bars(_spelt(distinct), np.array(counts, int))
    low, high = np.quantile(together, [0.01, 0.99])
    if low == high:
        low, high = distinct[0], distinct[-1]
    step = _round_up((high - low) / _BINS)
    if (distinct == distinct.round()).all():
        step = np.ceil(step)
    edges = np.arange(np.floor(low / step) + 1, np.floor(high / step) + 1) * step
    # 14 * 0.2 is a little over 2.8, which would put 2.8 in the bin below.
    edges = np.unique([float(f"{edge:.15g}") for edge in edges])
    edges = edges if len(edges) else np.array([high])
    counts = [np.bincount(np.digitize(side, edges), minlength=len(edges) + 1) for side in sides]
    marks = _spelt(edges)
    ranges = [f"{start} to {end}" for start, end in pairwise(marks)]
    return Bars([f"< {marks[0]}", *ranges, f"≥ {marks[-1]}"], np.array(counts))


def _round_up(step: float) -> float:
    step = max(step, 1e-300)
    power = 10.0 ** np.floor(np.log10(step))
    return float(next(n * power for n in (1, 2, 2.5, 5, 10, 20) if n * power >= step))


def _spelt(numbers: Numbers) -> list[str]:
    """With as few digits as tell them apart."""
    for digits in (6, 10, 17):
        texts = [_written(number, digits) for number in numbers]
        if len(set(texts)) == len(texts):
            break
    return texts


def _written(number: float, digits: int) -> str:
    if 1e4 <= abs(number) < 1e15:  # in full, and not as 2e+07
        return f"{number:,.{max(digits, 15)}g}"
    return f"{number + 0:.{digits}g}"
