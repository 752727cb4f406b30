"""Spends training time where it teaches most: on positives, and on the negatives near them."""

import numpy as np
from numpy.typing import NDArray

from great_ai.utilities import chunk

from .labels import Labels

BATCH_SIZE = 16
SORTED_TOGETHER = 50 * BATCH_SIZE
NEGATIVES_PER_POSITIVE = 2


def keep_rates(labels: Labels, parts: list[str]) -> NDArray[np.float64]:
    """For each sentence, the share of its part's negatives that an epoch draws.

    Parts that seldom have a positive, such as related work, are learnt from few examples.
    """
    _, part = np.unique(parts, return_inverse=True)
    share_of_positives = np.bincount(part, labels) / np.bincount(part)
    weights = (share_of_positives[part] + 0.005) ** 0.7
    rates = weights * NEGATIVES_PER_POSITIVE * labels.sum() / weights[~labels].sum()
    return np.asarray(np.minimum(1, rates))


def draw_epoch(
    labels: Labels, rates: NDArray[np.float64], lengths: list[int], rng: np.random.Generator
) -> list[list[int]]:
    """Every positive and a fresh sample of negatives, in shuffled batches of similar length."""
    drawn = rng.permutation(np.flatnonzero(labels | (rng.random(len(labels)) < rates))).tolist()
    batches: list[list[int]] = []
    for group in chunk(drawn, SORTED_TOGETHER):
        batches += chunk(sorted(group, key=lengths.__getitem__), BATCH_SIZE)
    return [batches[index] for index in rng.permutation(len(batches))]
