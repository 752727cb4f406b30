"""Embeddings, and other lists of numbers of one length: their direction and their spread."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from great_ai.monitoring.drift.checks.categories import commonest_values
from great_ai.monitoring.drift.checks.classifier import Classifier, folds_of
from great_ai.monitoring.drift.checks.finding import Checked, Finding
from great_ai.monitoring.drift.checks.numbers import check_measure
from great_ai.monitoring.drift.results import FEWEST_SAMPLES
from great_ai.monitoring.drift.significance import Numbers


def check_vectors(reference: Sequence[Numbers], recent: Sequence[Numbers]) -> Checked:
    # The scale comes from both sides together, so that it cannot favour one.
    together = np.array([*reference, *recent], float)
    centre, spreads = together.mean(axis=0), together.std(axis=0)
    spreads[spreads == 0] = 1

    def rows(vectors: Sequence[Numbers]) -> Numbers:
        return np.asarray((np.reshape(vectors, (-1, len(centre))) - centre) / spreads)

    def distances(vectors: Sequence[Numbers]) -> Numbers:
        return np.asarray(np.sqrt((rows(vectors) ** 2).mean(axis=1)))

    def folds(vectors: Sequence[Numbers]) -> Numbers:
        return folds_of([vector.tobytes() for vector in vectors])

    spread = check_measure(reference, recent, distances, "with a distance from the centre {}")
    if not spread.findings:
        return spread
    before, now = _distinct(reference), _distinct(recent)
    if min(len(before), len(now)) < FEWEST_SAMPLES:
        return Checked(spread.bars, [*spread.findings, _as_categories(reference, recent)])
    classifier = Classifier(rows(before + now), folds(before + now), len(before))
    direction = Finding(
        classifier.p_value,
        classifier.effect,
        "with a vector in the new direction",
        lambda vectors: classifier.mark(rows(vectors), folds(vectors)),
    )
    return Checked(spread.bars, [direction, *spread.findings])


def _as_categories(reference: Sequence[Numbers], recent: Sequence[Numbers]) -> Finding:
    """For vectors that take few values, such as one-hot codes."""

    def names(vectors: Sequence[Numbers]) -> list[str]:
        return [sha256(vector.tobytes()).hexdigest() for vector in vectors]

    found = commonest_values(Counter(names(reference)), Counter(names(recent)))
    description = "with one of the vectors that gained most"
    return found._replace(description=description, mark=lambda each: found.mark(names(each)))


def _distinct(vectors: Sequence[Numbers]) -> list[Numbers]:
    return list({vector.tobytes(): vector for vector in vectors}.values())
