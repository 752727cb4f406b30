"""Checking a Python caller's arguments against their annotations, without converting them."""

import numbers
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, NotRequired, get_args

from pydantic import BeforeValidator, InstanceOf, TypeAdapter, ValidationError

from great_ai.errors import ArgumentTypeError
from great_ai.prediction.annotations import SelfReading, record_adapter, rewrite, usable
from great_ai.prediction.conversion import describe, problems_of
from great_ai.values.kinds import Kind, kind_of, unbox

_CHECKED_BY_CLASS = (Kind.MODEL, Kind.DATACLASS, Kind.ARRAY, Kind.FRAME, Kind.SERIES)


class Checker:
    def __init__(self, function_name: str, annotations: Mapping[str, Any]) -> None:
        self._function_name, self._annotations = function_name, annotations
        self._exact = self._adapter(_by_class).validator

    def check(self, arguments: Mapping[str, Any]) -> None:
        if self._exact.isinstance_python(arguments, strict=True):
            return
        try:
            self._tolerant.validate_python(arguments, strict=True)
        except ValidationError as error:
            problems = problems_of(error)
            message = f"{self._function_name}() got a wrong argument. {describe(problems)}"
            raise ArgumentTypeError(message, problems) from None

    @cached_property
    def _tolerant(self) -> TypeAdapter[Any]:
        """Slower, and also takes what Python counts as a number: booleans and NumPy's scalars."""
        return self._adapter(_by_class_or_as_number)

    def _adapter(self, replace: Any) -> TypeAdapter[Any]:
        hints = self._annotations.items()
        return record_adapter("Checked", {n: NotRequired[usable(h, replace)] for n, h in hints})


def _by_class(annotation: Any, cls: type) -> Any:
    if cls is SelfReading:  # a Python caller passes what the reading would give
        return rewrite(get_args(annotation)[0], _by_class_or_as_number)
    # pydantic would accept a dict for a model, and the function would be given the dict.
    return InstanceOf[cls] if kind_of(cls) in _CHECKED_BY_CLASS else None  # type: ignore[misc, valid-type]


def _by_class_or_as_number(annotation: Any, cls: type) -> Any:
    if cls is bool:
        return Annotated[bool, BeforeValidator(unbox)]
    if cls in (int, float):
        return Annotated[cls, BeforeValidator(_as_number)]
    return _by_class(annotation, cls)


def _as_number(value: Any) -> Any:
    return int(value) if isinstance(value, numbers.Integral) else unbox(value)
