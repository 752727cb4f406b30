"""Turning the JSON or text of a request into the arguments that a function declares."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Annotated, Any, NotRequired, get_args

from pydantic import BeforeValidator, InstanceOf, TypeAdapter, ValidationError
from pydantic_core import to_json

from great_ai.errors import InvalidInputError, Problem
from great_ai.prediction.annotations import fields_of_class, record_adapter, rewrite, usable
from great_ai.values import readers
from great_ai.values.encoding import clean_text
from great_ai.values.kinds import Kind, kind_of
from great_ai.values.wire import to_plain

_MOST_PROBLEMS = 20


class Converter:
    """Validates arguments by name, converting only where nothing is lost."""

    def __init__(self, annotations: Mapping[str, Any], required: Mapping[str, bool]) -> None:
        classes: list[type] = []
        for hint in annotations.values():
            usable(hint, lambda _, cls: classes.append(cls))
        self.decodes_images = Kind.IMAGE in map(kind_of, classes)
        fields = {name: usable(hint, from_json) for name, hint in annotations.items()}
        self._adapter = record_adapter(
            "Arguments",
            {name: hint if required[name] else NotRequired[hint] for name, hint in fields.items()},
        )
        self._fields = fields
        self._single: dict[str, TypeAdapter[Any]] = {}
        self._validate = self._adapter.validator.validate_python

    def convert(self, values: Any) -> dict[str, Any]:
        try:
            return self._validate(values)  # type: ignore[no-any-return]
        except ValidationError as error:
            problems = problems_of(error)
        raise InvalidInputError(describe(problems), problems)

    def convert_form(self, form: Mapping[str, Sequence[str | bytes]]) -> dict[str, Any]:
        """As `convert`, for the fields of a form or the cells of a row.

        A value is read as it stands, or else as JSON, or else as the one item of a list. A blank
        is empty text, or else `None`, or else left out.
        """
        values = {}
        for name, given in form.items():
            if name in self._fields:
                readings = _readings(given)
                fitting = list(islice((r for r in readings if self._fits(name, r)), 1))
                if fitting:
                    values[name] = fitting[0]
                elif any(given):  # the error is then about the reading that was surely meant
                    is_json = len(readings) == 3 and isinstance(readings[1], dict | list)
                    values[name] = readings[is_json]
        return self.convert(values)

    def _fits(self, name: str, value: Any) -> bool:
        if name not in self._single:
            self._single[name] = record_adapter("Field", {name: self._fields[name]})
        return self._single[name].validator.isinstance_python({name: value})


def _readings(given: Sequence[str | bytes]) -> list[Any]:
    if len(given) > 1:
        return [list(given)]
    readings: list[Any] = [given[0]]
    with suppress(ValueError, RecursionError):
        readings.append(json.loads(given[0]))
    return [*readings, list(given) if given[0] else None]


def problems_of(error: ValidationError) -> list[Problem]:
    """What is wrong, without the values themselves."""
    errors = error.errors(include_url=False, include_context=False, include_input=False)
    return [
        Problem(loc=list(each["loc"]), msg=clean_text(each["msg"]), type=each["type"])
        for each in errors[:_MOST_PROBLEMS]
    ]


def describe(problems: list[Problem]) -> str:
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in problems)


def from_json(annotation: Any, cls: type, _within: Mapping[type, Any] | None = None) -> Any:
    """The annotation that reads a class from its JSON form, if pydantic's own would not."""
    kind = kind_of(cls)
    reader: Callable[[Any], Any]
    if cls is Iterable:  # pydantic would check it only as the function reads it
        return rewrite(list[*get_args(annotation) or [Any]], from_json)  # type: ignore[misc]
    if kind is Kind.MODEL and getattr(cls, "model_config", {}).get("strict"):
        reader = partial(_strict_model, cls)
    elif kind is Kind.BYTES:
        return Annotated[bytes, BeforeValidator(readers.read_bytes)]
    elif kind is Kind.ARRAY:
        dtypes = [scalar for part in get_args(annotation)[1:] for scalar in get_args(part)]
        reader = partial(readers.read_array, dtypes[0] if dtypes else None)
    elif kind is Kind.NUMPY_SCALAR:
        reader = partial(readers.read_numpy_scalar, cls)
    elif kind in readers.READERS:
        reader = readers.READERS[kind]
    elif kind in (Kind.MODEL, Kind.DATACLASS):
        return _with_readable_fields(annotation, cls, _within or {})
    else:
        return None
    return Annotated[InstanceOf[cls], BeforeValidator(partial(_unless_instance, cls, reader))]  # type: ignore[misc, valid-type]


def _with_readable_fields(annotation: Any, cls: type, within: Mapping[type, Any]) -> Any:
    def special_fields(itself: Any) -> dict[str, Any]:
        replace = partial(from_json, _within={**within, cls: itself})
        hints = fields_of_class(cls).items()
        return {n: NotRequired[new] for n, old in hints if (new := rewrite(old, replace)) != old}

    def read_fields(value: Any) -> Any:
        return {**value, **adapter.validate_python(value)} if isinstance(value, dict) else value

    if cls in within:  # a model that contains itself
        return within[cls]
    if not special_fields(annotation):
        return annotation
    readable = Annotated[annotation, BeforeValidator(read_fields)]
    adapter = record_adapter("Fields", special_fields(readable))
    return readable


def _unless_instance(cls: type, reader: Callable[[Any], Any], value: Any) -> Any:
    return value if isinstance(value, cls) else reader(value)


def _strict_model(cls: Any, value: Any) -> Any:
    return cls.model_validate_json(to_json(to_plain(value)))  # strictly, a date is text in JSON
