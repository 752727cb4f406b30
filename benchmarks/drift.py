"""How often drift detection alarms on unshifted data, and how often it catches a shift.

Each run draws 20 features and an output afresh, and puts them through the tests that `/drift`
uses. Nothing is timed, and the same seed gives the same figures on any machine.
"""

import argparse
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from great_ai.monitoring.features import Length
from great_ai.monitoring.shift import Samples, detect_drift

SHIFT = 0.5
MOST_FALSE_ALARMS, FEWEST_CAUGHT = 0.05, 0.95

SIZES = {
    "1,000 of train, 500 recent": (1000, 500),
    "500 earliest, 500 recent": (500, 500),
    "500 traces in all, halved": (250, 250),
}
NUMBERS = [
    *(stats.norm(10 * i, 1 + i) for i in range(8)),
    stats.lognorm(0.5),
    stats.expon(),
    stats.t(5),
    stats.uniform(),
    stats.poisson(4),
    stats.binom(10, 0.3),
]

_Draw = Callable[[np.random.Generator, int], list[Any]]


def _categories(count: int) -> _Draw:
    shares = 1 / np.arange(1, count + 1)
    return lambda rng, size: [f"c{i}" for i in rng.choice(count, size, p=shares / shares.sum())]


OTHERS: dict[str, _Draw] = {
    "3 categories": _categories(3),
    "10 categories": _categories(10),
    "40 categories": _categories(40),
    "flag": lambda rng, size: (rng.random(size) < 0.2).tolist(),
    "text": lambda rng, size: [Length(n) for n in rng.lognormal(6, 0.5, size)],
    "gappy": lambda rng, size: [None if x > 1 else x for x in rng.normal(size=size).tolist()],
    "output": _categories(5),
}


class Rates(NamedTuple):
    false_alarms: float
    caught: float


def drifted(rng: np.random.Generator, sizes: tuple[int, int], shifted: int | None) -> set[str]:
    """The features that one run reports, with the mean of the number `shifted` moved."""
    features = {
        name: Samples(draw(rng, sizes[0]), draw(rng, sizes[1])) for name, draw in OTHERS.items()
    }
    for i, number in enumerate(NUMBERS):
        reference, recent = (number.rvs(size, random_state=rng).astype(float) for size in sizes)
        if i == shifted:
            recent += rng.choice([-SHIFT, SHIFT]) * number.std()
        features[f"x{i}"] = Samples(reference.tolist(), recent.tolist())
    return {name for name, each in detect_drift(features).items() if each.status == "drift"}


def simulate(sizes: tuple[int, int], runs: int, seed: int = 0) -> Rates:
    """A shift counts as caught only when the shifted feature itself is named."""
    rng = np.random.default_rng(seed)
    alarms = sum(bool(drifted(rng, sizes, None)) for _ in range(runs))
    in_turn = [run % len(NUMBERS) for run in range(runs)]
    caught = sum(f"x{i}" in drifted(rng, sizes, i) for i in in_turn)
    return Rates(alarms / runs, caught / runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    print("| Samples | False alarms | Shifts caught |\n|---|--:|--:|")
    has_missed = False
    for name, sizes in SIZES.items():
        rates = simulate(sizes, options.runs, options.seed)
        print(f"| {name} | {rates.false_alarms:.1%} | {rates.caught:.1%} |", flush=True)
        has_missed |= rates.false_alarms >= MOST_FALSE_ALARMS or rates.caught <= FEWEST_CAUGHT
    sys.exit(has_missed)


if __name__ == "__main__":
    main()
