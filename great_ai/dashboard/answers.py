"""What feedback on an output looks like, and reading it from what somebody typed."""

import csv
import json
from contextlib import suppress
from math import isfinite
from typing import Literal

from great_ai.dashboard import wording
from great_ai.dashboard.drawing import shapes
from great_ai.values.encoding import TAG, Json

Form = Literal["text", "number", "truth", "labels", "json", "any"]


def answer_in(output: Json) -> Json:
    """What an output says, without its confidences: the feedback that would confirm it."""
    if shapes.is_classification(output):
        return output["label"]
    if shapes.is_regression(output):
        return output["value"]
    if shapes.is_annotated(output):
        return [{key: span[key] for key in ("start", "end", "label")} for span in output["spans"]]
    labels = output["labels"] if shapes.is_multi_label(output) else output
    if isinstance(labels, list) and all(map(shapes.is_classification, labels)):
        return [each["label"] if "start" not in each else each for each in labels]
    return output


def is_contradicted(output: Json, feedback: Json) -> bool:
    """Whether feedback names another label. Amounts and sets are never simply wrong."""
    answer, truth = answer_in(output), answer_in(feedback)
    is_label = shapes.is_classification(output) or type(answer) in (str, bool)
    return is_label and type(answer) is type(truth) and answer != truth


def form_of(output: Json) -> Form:
    answer = answer_in(output)
    if answer is None or shapes.description(answer):
        return "any"
    answer, _ = shapes.opened(answer, 1)
    if isinstance(answer, list) and not shapes.is_annotated(output):
        has_labels = {*map(type, answer)} in (set(), {str}, {int})
        return "labels" if has_labels or shapes.is_multi_label(output) else "json"
    if shapes.has(output, TAG) and output[TAG] == "float":
        return "number"
    forms: dict[type, Form] = {str: "text", int: "number", float: "number", bool: "truth"}
    return forms.get(type(answer), "json")


def tells_its_type(output: Json) -> bool:
    """False for a failed call's, and for a list or set with nothing in it."""
    answer, _ = shapes.opened(answer_in(output), 1)
    return shapes.is_annotated(output) or answer not in (None, [])


def read_feedback(text: str, output: Json) -> Json:
    """Typed text as a value of the output's type. Raises `ValueError` in words for the page."""
    if not (text := text.strip()):
        raise ValueError("Type the right answer first.")
    form = form_of(output)
    if form in ("text", "number", "truth"):
        return _read_as(form, text)
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if form == "json" or (form == "labels" and text.startswith("[")):
            raise ValueError(f"This is not JSON: {error}.") from None
        value = text
    if form == "labels" and not isinstance(value, list):
        given, _ = shapes.opened(answer_in(output), 1)
        cells = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
        item_form = form_of(given[0]) if given else "text"
        return [_read_as(item_form, cell.strip()) for cell in cells if cell.strip()]
    if value is None:
        raise ValueError("null means no feedback. Use Remove to take feedback back.")
    return value


def _read_as(form: Form, text: str) -> Json:
    value = read_scalar(text)
    if form == "number":
        return read_number(text)
    if form == "truth" and type(value) is not bool:
        raise ValueError("The output is true or false, so type one of those.")
    return text if form == "text" else value


def read_number(text: str) -> float:
    value = read_scalar(text)
    if isinstance(value, str | bool):
        raise ValueError(f"“{wording.cut(text, 40)}” is not a number. Write it like 1234.5.")
    return value


def read_scalar(text: str) -> bool | int | float | str:
    """The number or truth value that a text spells, or else the text."""
    for cls in (int, float):
        with suppress(ValueError, OverflowError):
            if isfinite(number := cls(text)):
                return number
    return {"true": True, "false": False}.get(text.strip().lower(), text)
