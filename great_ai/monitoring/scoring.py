"""Metrics of answers against the expected ones.

Each is a function of weighted sums. So a time bucket, a model version and a bootstrap resample
all score the same prepared arrays, and differ only in their weights.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from great_ai.monitoring.results import ConfusionMatrix, OutputKind

Weights: TypeAlias = NDArray[Any]
_Metrics: TypeAlias = Callable[[Weights], dict[str, float]]

LOWER_IS_BETTER = frozenset({"mae", "rmse"})
NO_ANSWER = "(no answer)"
OTHER = "(other)"

_MOST_LABELS = 20


class Scorer:
    """Scores answers as a `Reading` gives them. An answer of `None` is as wrong as can be."""

    def __init__(self, kind: OutputKind, expected: Sequence[Any], answers: Sequence[Any]) -> None:
        self._everything = np.ones(len(expected))
        self._parts = [make(expected, answers) for make in _SCORES[kind]] if expected else []

    def metrics(self, weights: Weights | None = None) -> dict[str, float]:
        """The metrics when each example counts as often as its weight says."""
        weights = self._everything if weights is None else weights.astype(float)
        parts = self._parts if weights.any() else []
        return {name: float(value) for part in parts for name, value in part(weights).items()}


def with_worst_numbers(expected: Sequence[float], answers: Sequence[float | None]) -> list[float]:
    """A missing answer is off by the range of the expected values, or by the largest error."""
    errors = [abs(a - e) for e, a in zip(expected, answers, strict=True) if a is not None]
    worst = max([max(expected) - min(expected), *errors]) or max(abs(expected[0]), 1)
    return [e + worst if a is None else a for e, a in zip(expected, answers, strict=True)]


def confusion_matrix(expected: Sequence[Any], answers: Sequence[Any]) -> ConfusionMatrix | None:
    """`None` where labels hardly repeat, as with free text or amounts."""
    seen = Counter([*expected, *(answer for answer in answers if answer is not None)])
    if not expected or len(seen) > max(_MOST_LABELS, len(expected) / 2):
        return None
    shown = sorted(dict(seen.most_common(_MOST_LABELS)), key=lambda x: (type(x) is str, x))
    places = {label: place for place, label in enumerate(shown)}
    labels = [f"{label:.15g}" if type(label) is float else str(label) for label in shown]
    labels += [OTHER] * (len(seen) > len(shown))
    if None in answers:
        places[None] = len(labels)
        labels.append(NO_ANSWER)
    counts = [[0] * len(labels) for _ in labels]
    for truth, answer in zip(expected, answers, strict=True):
        counts[places.get(truth, len(shown))][places.get(answer, len(shown))] += 1
    return ConfusionMatrix(labels=labels, counts=counts)


def _labels(expected: Sequence[Any], answers: Sequence[Any]) -> _Metrics:
    codes = {label: code for code, label in enumerate(dict.fromkeys([None, *expected, *answers]))}
    truth, said = (np.array([codes[label] for label in side]) for side in (expected, answers))
    is_right = truth == said

    def metrics(weights: Weights) -> dict[str, float]:
        def by_label(labels: NDArray[Any], counted: Weights) -> NDArray[Any]:
            return np.bincount(labels, counted, len(codes))[1:]

        right = by_label(truth, weights * is_right)
        mentions = by_label(truth, weights) + by_label(said, weights)
        return {
            "accuracy": right.sum() / weights.sum(),
            "macro_f1": np.mean(2 * right[mentions > 0] / mentions[mentions > 0]),
        }

    return metrics


def _numbers(expected: Sequence[float], answers: Sequence[float | None]) -> _Metrics:
    truth = np.array(expected)
    errors = np.abs(np.array(with_worst_numbers(expected, answers)) - truth)

    def metrics(weights: Weights) -> dict[str, float]:
        def mean(values: NDArray[Any]) -> float:
            return float((values * weights).sum() / weights.sum())

        found = {"mae": mean(errors), "rmse": mean(errors**2) ** 0.5}
        variance = mean((truth - mean(truth)) ** 2)
        if np.ptp(truth[weights > 0]) and variance > 1e-100:
            found["r2"] = 1 - mean(errors**2) / variance
        return found

    return metrics


def _sets(expected: Sequence[frozenset[Any]], answers: Sequence[Any]) -> _Metrics:
    # A missing answer is a false find too, or failing would be free where there is nothing to find.
    said = [{None} if answer is None else answer for answer in answers]
    sizes = np.array([(len(e & a), len(a), len(e)) for e, a in zip(expected, said, strict=True)]).T

    def metrics(weights: Weights) -> dict[str, float]:
        right, found, wanted = (sizes * weights).sum(axis=1)
        if not found and not wanted:
            return {"f1": 1, "precision": 1, "recall": 1}
        return {
            "f1": 2 * right / (found + wanted),
            "precision": right / found if found else 0,
            "recall": right / wanted if wanted else 0,
        }

    return metrics


def _exact(expected: Sequence[Any], answers: Sequence[Any]) -> _Metrics:
    is_right = np.array([e == a for e, a in zip(expected, answers, strict=True)])
    return lambda weights: {"exact_match": weights[is_right].sum() / weights.sum()}


_SCORES: dict[OutputKind, list[Callable[[Any, Any], _Metrics]]] = {
    "labels": [_labels],
    "numbers": [_numbers],
    "integers": [_labels, _numbers],
    "label_sets": [_sets],
    "spans": [_sets],
    "other": [_exact],
}
