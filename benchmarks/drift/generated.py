"""Generated calls with 20 features and a text: false alarms, and shifts that are caught."""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from benchmarks.drift.in_memory import Call, drift_of
from great_ai.utilities import parallel_map

SHIFT = 0.5
"""In standard deviations."""

NUMBERS = [
    *(stats.norm(10 * i, 1 + i) for i in range(7)),
    stats.lognorm(0.5),
    stats.expon(),
    stats.t(5),
    stats.uniform(),
    stats.poisson(4),
    stats.binom(10, 0.3),
]
CATEGORIES = (3, 10, 40, 300, 3000)
_SYLLABLES = ["".join(each) for each in product("bdgklmnrst", "aeiou")]
_WORDS = np.array(["".join(each) for each in product(_SYLLABLES, repeat=2)])
_TOPICS = 20


class Alarms(NamedTuple):
    page: float
    """The share of runs in which any feature drifted."""
    alert: float
    """The share in which that was sure enough for an alert."""


def _zipf(rng: np.random.Generator, count: int, size: Any) -> Any:
    shares = 1 / np.arange(1, count + 1)
    return rng.choice(count, size, p=shares / shares.sum())


def _texts(rng: np.random.Generator, size: int) -> list[str]:
    """Half of a text's words are common ones, and half belong to its topic."""
    words = _zipf(rng, len(_WORDS), (size, 30))
    topics = 1 + _zipf(rng, _TOPICS, (size, 1))
    words[:, ::2] = (words[:, ::2] + topics * 100) % len(_WORDS)
    lengths = rng.integers(4, 30, size)
    return [" ".join(row[:n]) for row, n in zip(_WORDS[words].tolist(), lengths, strict=True)]


def calls(rng: np.random.Generator, size: int) -> list[Call]:
    columns: dict[str, list[Any]] = {}
    for i, number in enumerate(NUMBERS):
        columns[f"x{i}"] = number.rvs(size, random_state=rng).astype(float).tolist()
    for count in CATEGORIES:
        columns[f"of {count}"] = [f"c{i}" for i in _zipf(rng, count, size)]
    columns["flag"] = (rng.random(size) < 0.2).tolist()
    columns["gappy"] = [None if x > 1 else x for x in rng.normal(size=size).tolist()]
    columns["text"] = _texts(rng, size)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    labels, confidences = _zipf(rng, 5, size), rng.beta(5, 2, size).tolist()
    outputs = [
        {"label": f"l{i}", "confidence": c} for i, c in zip(labels, confidences, strict=True)
    ]
    return list(zip(rows, outputs, strict=True))


def with_repeats(rng: np.random.Generator, distinct: list[Call]) -> list[Call]:
    """As many calls, but a third come again up to four times, and one in 200 comes 80 times."""
    times = np.where(rng.random(len(distinct)) < 1 / 3, rng.integers(2, 6, len(distinct)), 1)
    times[rng.random(len(distinct)) < 1 / 200] = 80
    repeated = [call for call, count in zip(distinct, times, strict=True) for _ in range(count)]
    return repeated[: len(distinct)]


def false_alarms(size: int, runs: int, seed: int, *, has_repeats: bool = False) -> Alarms:
    alarms = list(parallel_map(partial(alarms_of_run, size, has_repeats, seed), range(runs)))
    return Alarms(*np.mean(alarms, axis=0).tolist())


def shifts_caught(size: int, runs: int, seed: int) -> float:
    """Each number in turn is moved in the recent calls. It counts only if that one is named."""
    return sum(parallel_map(partial(is_caught, size, seed), range(runs))) / runs


def alarms_of_run(size: int, has_repeats: bool, seed: int, run: int) -> tuple[bool, bool]:
    rng = np.random.default_rng([seed, size, has_repeats, run])
    drawn = calls(rng, size)
    drift = drift_of(with_repeats(rng, drawn) if has_repeats else drawn)
    return bool(drift.drifted), bool(drift.surely_drifted)


def is_caught(size: int, seed: int, run: int) -> bool:
    rng = np.random.default_rng([seed, size, 2, run])
    drawn, shifted = calls(rng, size), run % len(NUMBERS)
    shift = float(rng.choice([-SHIFT, SHIFT]) * NUMBERS[shifted].std())
    for row, _ in drawn[-min(size // 2, 500) :]:
        row[f"x{shifted}"] += shift
    return f"row.x{shifted}" in drift_of(drawn).drifted
