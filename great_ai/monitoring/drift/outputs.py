"""The features of an output, and of the true answers that it is compared with."""

from collections.abc import Iterable
from typing import Any

from great_ai.monitoring.drift.examples import OUTPUT, Example
from great_ai.monitoring.drift.features import Features, Splitter
from great_ai.monitoring.scores.answers import (
    is_classification,
    is_record,
    probabilities_of,
    without_confidences,
)
from great_ai.monitoring.scores.reading import Reading
from great_ai.values.encoding import TAG, Json, encode
from great_ai.values.wire import untag

_MOST_CLASSES = 20


class Outputs:
    """Adds `output` and the like to the features of examples.

    Args:
        is_by_row: A call holds many rows and a training example one, so one row's
            answer stands for the call.
    """

    def __init__(
        self, calls: list[Example], training: list[Example], annotation: Any, *, is_by_row: bool
    ) -> None:
        self._is_by_row = is_by_row
        answers = [self._answer(each) for each in calls if each.has_output]
        expected = [each.output for each in training if each.has_output]
        self._reading = Reading(answers, expected, Any if is_by_row else annotation)
        kind = self._reading.kind
        self._are_classes = kind in ("labels", "probabilities")
        if kind == "integers":
            usual = expected or answers[: len(answers) // 2]
            self._are_classes = len(set(map(self._reading.output, usual))) <= _MOST_CLASSES
        is_amount = kind in ("numbers", "integers") and not self._are_classes
        self._is_amount_with_truth = is_amount and bool(training)

    def add_to_calls(self, calls: Iterable[Example]) -> None:
        for call in calls:
            if call.has_output:
                stored = self._answer(call)
                call.features.update(self._features(call, stored, self._reading.output(stored)))
                call.features.update(self._of_the_model(call, stored))

    def add_to_training(self, examples: list[Example]) -> list[Example]:
        """Gives those whose true answer fits the function's outputs."""
        fitting = []
        for example in examples:
            answer = self._reading.feedback(example.output)
            if example.has_output and answer is not None:
                example.features.update(self._features(example, example.output, answer))
                fitting.append(example)
        return fitting

    def _answer(self, call: Example) -> Json:
        if self._is_by_row and type(rows := untag(call.output)) is list and rows:
            return encode(rows[Splitter(call.trace_id).pick(len(rows))])
        return call.output

    def _features(self, example: Example, stored: Json, answer: Any) -> Features:
        splitter, kind = Splitter(example.trace_id), self._reading.kind
        if isinstance(answer, frozenset):
            splitter.add(f"{OUTPUT}.length", len(answer))
            if kind == "label_sets":
                labels = sorted(map(str, answer))
                splitter.add(OUTPUT, labels[splitter.pick(len(labels))] if labels else None)
        elif self._are_classes and answer is not None:
            splitter.add(OUTPUT, f"{answer:.15g}" if type(answer) is float else str(answer))
        elif kind == "other":
            splitter.add(OUTPUT, without_confidences(stored))
        else:
            splitter.add(OUTPUT, answer)
        return splitter.features

    def _of_the_model(self, call: Example, stored: Json) -> Features:
        """What no true answer says, such as how sure the model is."""
        splitter = Splitter(call.trace_id)
        if is_classification(stored) and "confidence" in stored:
            splitter.add(f"{OUTPUT}.confidence", stored["confidence"])
        if self._is_amount_with_truth:
            # Only its mean is held against the truth, which a stuck model may well match.
            splitter.add(f"{OUTPUT}.distribution", self._reading.output(stored))
        if self._reading.kind == "chance":
            splitter.add(f"{OUTPUT}.probability", self._reading.output(stored))
        if self._reading.kind == "probabilities" and (table := probabilities_of(stored)):
            splitter.add(f"{OUTPUT}.confidence", max(table.values()))
            is_field = is_record(stored) and "probabilities" in stored
            name = f"{OUTPUT}.probabilities" if is_field else OUTPUT
            splitter.add(name, {TAG: "dict", "items": table.items()})
        return splitter.features


def is_output(name: str) -> bool:
    return name == OUTPUT or name.startswith((f"{OUTPUT}.", f"{OUTPUT}["))
