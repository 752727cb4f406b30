"""Turning the JSON or text of a request into the arguments that a function declares."""

import binascii
import json
import numbers
from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Annotated, Any, NotRequired, get_args

from pydantic import BeforeValidator, InstanceOf, TypeAdapter, ValidationError

from great_ai.errors import InvalidInputError, Problem
from great_ai.prediction.annotations import fields_of_class, record_adapter, rewrite, usable
from great_ai.values.encoding import clean_text
from great_ai.values.images import read_image
from great_ai.values.kinds import Kind, kind_of

_MOST_PROBLEMS = 20


class Converter:
    """Validates arguments by name, converting only where nothing is lost."""

    def __init__(self, annotations: Mapping[str, Any], required: Mapping[str, bool]) -> None:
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
    if kind is Kind.BYTES:
        return Annotated[bytes, BeforeValidator(_bytes)]
    if kind is Kind.ARRAY:
        dtypes = [scalar for part in get_args(annotation)[1:] for scalar in get_args(part)]
        reader = partial(_array, dtypes[0] if dtypes else None)
    elif kind is Kind.NUMPY_SCALAR:
        reader = partial(_numpy_scalar, cls)
    elif kind in _READERS:
        reader = _READERS[kind]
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
    readable = Annotated[annotation, BeforeValidator(read_fields)]  # type: ignore[valid-type]
    adapter = record_adapter("Fields", special_fields(readable))
    return readable


def _unless_instance(cls: type, reader: Callable[[Any], Any], value: Any) -> Any:
    return value if isinstance(value, cls) else reader(value)


def _bytes(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.partition(",")[2] if value.startswith("data:") else value
    text = "".join(text.split())
    try:
        return b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except (binascii.Error, ValueError):
        raise ValueError("expected base64, or a file in a multipart request") from None


def _image(value: Any) -> Any:
    data = _bytes(value)
    if not isinstance(data, bytes):
        raise ValueError("expected an image, as base64 or a file in a multipart request")
    return read_image(data)


def _array(dtype: Any, value: Any) -> Any:
    import numpy as np

    if not isinstance(value, list | tuple):
        raise ValueError("expected an array as nested lists")
    cells = np.array(value, dtype=object)
    types = set(map(type, cells.reshape(-1)))
    if types == {str}:
        array = cells.astype(str)
    elif all(each is type(None) or issubclass(each, numbers.Real) for each in types):
        try:  # null stands for NaN
            array = np.array(value, dtype=float if type(None) in types else None)
        except OverflowError:
            array = cells
    else:
        raise ValueError("expected rows of one length, holding only numbers or only text")
    if array.dtype == object:
        raise ValueError("a number is too large for an array")
    return _cast(array, dtype) if dtype in set(np.sctypeDict.values()) else array


def _cast(array: Any, dtype: Any) -> Any:
    import numpy as np

    with np.errstate(all="ignore"), suppress(OverflowError):
        cast = array.astype(dtype)
        if cast.dtype.kind not in "biu" or np.array_equal(cast, array):
            return cast
    raise ValueError(f"a value does not fit {np.dtype(dtype)}")


def _numpy_scalar(cls: type, value: Any) -> Any:
    if isinstance(value, list | tuple):
        raise ValueError("expected a single value")
    return _array(cls, [value])[0]


def _frame(value: Any) -> Any:
    import pandas as pd

    if not isinstance(value, list) or not all(isinstance(row, dict) for row in value):
        raise ValueError("expected a table as a list of records")
    # Rows that share no column would make a table far larger than the request.
    if len(value) * len(set().union(*value)) > max(10**6, 100 * sum(map(len, value))):
        raise ValueError("the records have too few columns in common to form a table")
    return pd.DataFrame(value)


def _series(value: Any) -> Any:
    import pandas as pd

    if not isinstance(value, list | dict):
        raise ValueError("expected a series as a list, or as an object of labels and values")
    return pd.Series(value)


_READERS = {Kind.IMAGE: _image, Kind.FRAME: _frame, Kind.SERIES: _series}
