"""Calibrate and score each method, with and without nesting."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

from ..mentions import Mention, resolve
from ..recognition.recogniser import Method, Recogniser
from .corpus import Document
from .scoring import Scorer, Scores


@dataclass(frozen=True)
class Result:
    """A way to run the recogniser, its calibrated threshold, and its scores on the test part."""

    method: Method
    nested: bool
    threshold: float
    scores: Scores


def evaluate_methods(
    recogniser: Recogniser,
    calibration: Sequence[Document],
    test: Sequence[Document],
    root: str | None,
) -> list[Result]:
    """The threshold sees only `calibration`, and the scores only `test`."""
    scorer = Scorer(recogniser.ontology, root)
    candidates = {each.id: recogniser.candidates(each.text) for each in [*calibration, *test]}

    def found(
        documents: Sequence[Document], method: Method, nested: bool, threshold: float
    ) -> list[list[Mention]]:
        return [
            resolve(candidates[document.id][method], recogniser.ontology, threshold, nested=nested)
            for document in documents
        ]

    results = []
    for method, nested in product(Method, (True, False)):
        threshold = scorer.calibrate(calibration, partial(found, calibration, method, nested))
        scores = scorer.score(test, found(test, method, nested, threshold))
        results.append(Result(method, nested, threshold, scores))
    return results
