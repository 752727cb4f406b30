"""The statistics of drift: whether two samples of each feature come from one distribution."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from great_ai.monitoring.features import Length
from great_ai.monitoring.results import Distribution, FeatureDrift, FeatureKind
from great_ai.monitoring.scoring import OTHER

FEWEST_SAMPLES = 30
SIGNIFICANCE = 0.025
"""The most that the chance of any false alarm may be, over all the features together."""
SMALLEST_EFFECT = 0.1

_MOST_CATEGORIES = 20
_FEWEST_EXPECTED = 5
_BINS = 12


class Samples(NamedTuple):
    """A feature's value in each trace, `None` where it is missing."""

    reference: Sequence[Any]
    recent: Sequence[Any]
    is_output: bool = False
    are_estimates: bool = False
    """The recent values estimate the reference's. Even good estimates spread less than it does."""


class _Evidence(NamedTuple):
    p_value: float
    effect: float


def detect_drift(features: Mapping[str, Samples]) -> dict[str, FeatureDrift]:
    """Test every feature, and correct for their number by Holm's method."""
    results, evidence = {}, {}
    for name, samples in features.items():
        results[name], found = _compare(samples)
        if found:
            evidence[name] = found

    def p_value_of(name: str) -> float:
        return min(each.p_value for each in evidence[name]) * len(evidence[name])

    adjusted = 0.0
    for rank, name in enumerate(sorted(evidence, key=p_value_of)):
        factor = len(evidence) - rank
        adjusted = min(max(adjusted, p_value_of(name) * factor), 1)
        # The effect must be that of a test that found something, not of a noisy one beside it.
        level = SIGNIFICANCE / factor / len(evidence[name])
        significant = [each for each in evidence[name] if each.p_value < level]
        score = max(each.effect for each in significant or evidence[name])
        has_drifted = adjusted < SIGNIFICANCE and score >= SMALLEST_EFFECT
        results[name] = replace(
            results[name], status="drift" if has_drifted else "ok", score=score, p_value=adjusted
        )
    return results


def _compare(samples: Samples) -> tuple[FeatureDrift, list[_Evidence]]:
    sides = samples.reference, samples.recent
    present = [[value for value in side if value is not None] for side in sides]
    kind = _kind_of(present[0] if len(present[0]) >= FEWEST_SAMPLES else present[0] + present[1])
    evidence = []
    if kind == "category":
        bins, counts = _categories(present)
        if min(map(len, present)) >= FEWEST_SAMPLES:
            evidence.append(_compare_counts(counts))
    else:
        # A value of another type is no measurement, so it counts as missing.
        numbers = [_lengths(side) if kind == "length" else _numbers(side) for side in present]
        bins, counts = _histogram(numbers)
        if min(map(len, numbers)) >= FEWEST_SAMPLES:
            evidence += (_compare_means if samples.are_estimates else _compare_numbers)(*numbers)

    sizes, found = np.array([len(side) for side in sides]), counts.sum(axis=1)
    if sizes.min() >= FEWEST_SAMPLES and found.max() >= FEWEST_SAMPLES and (found < sizes).any():
        table = np.array([found, sizes - found])
        effect = float(np.ptp(found / sizes))
        evidence.append(_Evidence(float(stats.fisher_exact(table).pvalue), effect))

    reference, recent = (
        Distribution(
            samples=int(size),
            missing=float((size - row.sum()) / max(size, 1)),
            shares=(row / max(size, 1)).tolist(),
        )
        for size, row in zip(sizes, counts, strict=True)
    )
    untested = FeatureDrift(
        status="not_enough_data",
        score=None,
        p_value=None,
        kind=kind,
        is_output=samples.is_output,
        bins=bins,
        reference=reference,
        recent=recent,
    )
    return untested, evidence


def _kind_of(values: list[Any]) -> FeatureKind:
    types = Counter(map(type, values))
    if types[float] >= len(values) / 2:
        return "number"
    is_repetitive = len(set(values)) <= max(len(values) / 4, 2)
    return "category" if is_repetitive and types[Length] <= len(values) / 10 else "length"


def _numbers(values: list[Any]) -> NDArray[Any]:
    return np.array([value for value in values if type(value) is float]).clip(-1e100, 1e100)


def _lengths(values: list[Any]) -> NDArray[Any]:
    texts = [value for value in values if type(value) in (str, Length)]
    return np.array([len(text) if type(text) is str else text for text in texts], float)


def _categories(sides: list[list[Any]]) -> tuple[list[str], NDArray[Any]]:
    """The commonest categories of both sides together, and the rest as one."""
    counted = [Counter(OTHER if type(v) is Length else str(v) for v in side) for side in sides]
    together = counted[0] + counted[1]
    has_rest = together.pop(OTHER, 0) or len(together) > _MOST_CATEGORIES
    names = [name for name, _ in together.most_common(_MOST_CATEGORIES)]
    rows = [[side[name] for name in names] for side in counted]
    if has_rest:
        rows = [[*row, side.total() - sum(row)] for row, side in zip(rows, counted, strict=True)]
    return [*names, OTHER] if has_rest else names, np.array(rows, int)


def _histogram(sides: list[NDArray[Any]]) -> tuple[list[str], NDArray[Any]]:
    together = np.concatenate(sides)
    distinct = np.unique(together)
    if len(distinct) <= _BINS:
        counts = [(side[:, None] == distinct).sum(axis=0) for side in sides]
        return _spelt(distinct), np.array(counts, int)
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
    return [f"< {marks[0]}", *ranges, f"≥ {marks[-1]}"], np.array(counts)


def _round_up(step: float) -> float:
    step = max(step, 1e-300)
    power = 10.0 ** np.floor(np.log10(step))
    return float(next(n * power for n in (1, 2, 2.5, 5, 10, 20) if n * power >= step))


def _spelt(numbers: NDArray[Any]) -> list[str]:
    """With as few digits as tell them apart."""
    for digits in (6, 10, 17):
        texts = [f"{number + 0:.{digits}g}" for number in numbers]
        if len(set(texts)) == len(texts):
            break
    return texts


def _compare_counts(counts: NDArray[Any]) -> _Evidence:
    """Pearson's chi-squared test, and the total variation distance."""
    sizes = counts.sum(axis=1, keepdims=True)
    is_rare = counts.sum(axis=0) * sizes.min() / sizes.sum() < _FEWEST_EXPECTED
    table = np.column_stack([counts[:, ~is_rare], counts[:, is_rare].sum(axis=1)])
    table = table[:, table.any(axis=0)]
    effect = np.abs(np.diff(table / sizes, axis=0)).sum() / 2
    return _Evidence(float(stats.chi2_contingency(table).pvalue), float(effect))


def _compare_numbers(reference: NDArray[Any], recent: NDArray[Any]) -> list[_Evidence]:
    """Kolmogorov-Smirnov sees any change of shape; Mann-Whitney sees a shift sooner."""
    if np.ptp(np.concatenate([reference, recent])) == 0:
        return [_Evidence(1, 0)]
    shape = stats.ks_2samp(reference, recent, method="asymp")
    shift = stats.mannwhitneyu(reference, recent, method="asymptotic")
    return [_Evidence(float(test.pvalue), float(shape.statistic)) for test in (shape, shift)]


def _compare_means(truth: NDArray[Any], estimates: NDArray[Any]) -> list[_Evidence]:
    """Welch's test. The effect is the distance of two bell curves that lie as far apart."""
    sides = [(side.mean(), side.std(ddof=1), len(side)) for side in (truth, estimates)]
    gap, spread = abs(sides[0][0] - sides[1][0]), max(sides[0][1], sides[1][1])
    if not np.ptp(truth) and not np.ptp(estimates):
        return _compare_numbers(truth, estimates)
    test = stats.ttest_ind_from_stats(*sides[0], *sides[1], equal_var=False)
    return [_Evidence(float(test.pvalue), float(2 * special.ndtr(gap / spread / 2) - 1))]
