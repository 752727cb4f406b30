"""Reducing outputs and feedback to what can be compared: labels, numbers or sets."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from great_ai.monitoring.results import OutputKind
from great_ai.values.encoding import TAG, Json
from great_ai.values.wire import untag

_SCALARS = (str, bool, int, float)
_LARGEST = 1e100  # sums of squares stay finite
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_MOST_REPEATING = 0.2


class Reading:
    """How one function's outputs and feedback are read. `None` stands for what does not fit.

    Args:
        outputs: Stored outputs, which decide the kind by majority.
        expected: Stored feedback, which decides when no output tells.
        annotation: The return type, which tells classes from amounts among whole numbers.
    """

    def __init__(self, outputs: Sequence[Json], expected: Sequence[Json], annotation: Any) -> None:
        for telling in (outputs, expected):
            if kinds := Counter(filter(None, map(_kind_of, telling))):
                break
        self.kind: OutputKind = kinds.most_common(1)[0][0] if kinds else "label_sets"
        if self.kind in ("integers", "numbers"):
            if _is_choice(annotation):
                self.kind = "labels"
            elif float in (annotation, *get_args(annotation)) or kinds["numbers"]:
                self.kind = "numbers"
        elif self.kind == "labels" and Decimal in (annotation, *get_args(annotation)):
            self.kind = "numbers"  # stored as text
        elif self.kind == "label_sets" and _are_sequences([*outputs, *expected]):
            self.kind = "other"
        self._read = _READERS[self.kind]
        self._types: set[type] = set()
        self._has_digit_labels = False
        if self.kind in ("labels", "other"):
            answers = [self.output(each) for each in telling]
            self._types = {_json_type(answer) for answer in answers if answer is not None}
            self._has_digit_labels = any(type(a) is str and a.isdecimal() for a in answers)

    def output(self, stored: Json) -> Any:
        if self.kind == "labels" and type(stored) is dict and TAG not in stored:
            stored = stored.get("label")  # the explanation beside it may be large
        return self._read(untag(stored))

    def feedback(self, stored: Json) -> Any:
        answer = self.output(stored)
        if answer is None or not self._types or _json_type(answer) in self._types:
            return answer
        # A spreadsheet or a form may spell the label 1 as "1", and true as 1.
        if self.kind == "labels" and bool in self._types:
            return _BOOLEANS.get(str(answer).lower())
        if self.kind == "labels" and float in self._types:
            return _label(_number(int(answer) if type(answer) is bool else answer))
        return str(answer) if self._has_digit_labels and type(answer) is int else None


def without_confidences(value: Json) -> Json:
    """A list of classifications as its labels. Any other value stays as it is."""
    is_classified = type(value) is list and all(
        type(item) is dict and "label" in item and "start" not in item for item in value
    )
    return [item["label"] for item in value] if is_classified else value


def _kind_of(stored: Json) -> OutputKind | None:
    value = untag(stored)
    if value is None or value == []:
        return None
    if type(value) in _SCALARS:
        return "integers" if type(value) is int else "numbers" if type(value) is float else "labels"
    if type(value) is dict:
        if TAG in value:
            return None
        if "label" in value and "start" not in value:
            return "labels"
        if "value" in value and value.keys() <= {"value", "explanation"}:
            return "numbers"
    are_texts = type(value) is list and all(type(item) is str for item in value)
    # Other letters alone, such as ["E"], are more likely labels than tags.
    if _spans(value) is not None and (not are_texts or "O" in value or "B" in value):
        return "spans"
    # Unlike a set of them, a list with numbers is a vector, or a record such as ("cat", 0.9).
    is_set = type(stored) is dict and stored.get(TAG) in ("set", "frozenset")
    is_vector = type(value) is list and not is_set and not {*map(type, value)} <= {str, dict}
    return "other" if is_vector or _label_set(value) is None else "label_sets"


def _are_sequences(stored: Sequence[Json]) -> bool:
    """Labels that often repeat within a list are one for each row or token, so order matters."""
    lists = [value for value in map(untag, stored) if type(value) is list]
    repeating = sum(0 < len(_label_set(each) or ()) < len(each) for each in lists)
    return repeating > _MOST_REPEATING * len(lists)


def _is_choice(annotation: Any) -> bool:
    is_enum = isinstance(annotation, type) and issubclass(annotation, Enum)
    is_literal = get_origin(annotation) is Literal
    return is_enum or is_literal or any(map(_is_choice, get_args(annotation)))


def _json_type(value: Json) -> type:
    return float if type(value) is int else type(value)


def _field(value: Json, name: str) -> Json:
    return value.get(name) if type(value) is dict else value


def _label(value: Json) -> Any:
    label = _field(value, "label")
    if type(label) is float and label.is_integer():
        return int(label)
    return label if type(label) in _SCALARS else None


def _number(value: Json) -> float | None:
    number = _field(value, "value")
    if type(number) in (int, float, str):
        with suppress(ValueError, OverflowError):
            return float(number) if abs(float(number)) < _LARGEST else None
    return None


def _label_set(value: Json) -> frozenset[Hashable] | None:
    items = _field(value, "labels")
    items = [items] if type(items) is str else items
    if type(items) is not list:
        return None
    labels = frozenset(map(_label, items))
    return None if None in labels else labels


def _spans(value: Json) -> frozenset[Hashable] | None:
    """Each span as its start, end and label, after its text's position if there are several."""
    if type(value) is dict and "labeled_tokens" in value:
        value = value["labeled_tokens"]
    items = _field(value, "spans")
    if type(items) is not list:
        return None
    tags = [_field(item, "tag") for item in items]
    if all(tag in ("B", "I", "O", "E", "S") for tag in tags):
        return _chunks(tags)
    found: set[Hashable] = set()
    for position, item in enumerate(items):
        if type(item) is dict and (inner := _spans(item)) is not None:
            found.update((position, span) for span in inner)
            continue
        span = [item.get(key) for key in ("start", "end", "label")] if type(item) is dict else item
        if type(span) is not list or [*map(type, span)] != [int, int, str]:
            return None
        found.add(tuple(span))
    return frozenset(found)


def _chunks(tags: list[str]) -> frozenset[Hashable]:
    chunks: list[list[int]] = []
    for position, (before, tag) in enumerate(zip(["O", *tags], tags, strict=False)):
        if tag in "IE" and before in "BI":
            chunks[-1][1] = position + 1
        elif tag != "O":
            chunks.append([position, position + 1])
    return frozenset(map(tuple, chunks))


_READERS: dict[OutputKind, Callable[[Json], Any]] = {
    "labels": _label,
    "numbers": _number,
    "integers": _number,
    "label_sets": _label_set,
    "spans": _spans,
    "other": without_confidences,
}
