"""Reading a function's annotations, and rewriting them into ones that pydantic can check."""

import collections.abc
import dataclasses
import inspect
import logging
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    EncodedBytes,
    PlainValidator,
    TypeAdapter,
    WrapValidator,
)
from typing_extensions import TypedDict, is_typeddict

from great_ai.values.kinds import Kind, kind_of

logger = logging.getLogger("great_ai")

_typed_dict: Any = TypedDict  # type checkers know only its literal form

Replacer = Callable[[Any, type], Any]
"""Given an annotation and its class, another annotation, or `None` to look inside it."""


class SelfReading:
    """Stands as the class of an `Annotated` that brings its own way to read its input."""


def _reads_itself(metadata: Iterable[Any]) -> bool:
    readers = (EncodedBytes, BeforeValidator, PlainValidator, WrapValidator)
    return any(isinstance(each, readers) for each in metadata)


def evaluate(annotation: Any, global_names: dict[str, Any], local_names: Mapping[str, Any]) -> Any:
    """An annotation with its strings evaluated. Raises `NameError` for a name not yet defined."""
    if annotation is inspect.Parameter.empty:
        return Any
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    return typing.get_type_hints(holder, global_names, dict(local_names), include_extras=True)["it"]


def item_of(annotation: Any) -> Any:
    """`T` of a batched function's `list[T]`, or `None` if the annotation is not a list."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Any or origin in (list, collections.abc.Sequence):
        return arguments[0] if arguments else Any
    if origin is Annotated:
        return item_of(arguments[0])
    if origin in (Union, types.UnionType):
        return next(filter(None, map(item_of, arguments)), None)
    return None


def rewrite(annotation: Any, replace: Replacer, _within: tuple[Any, ...] = ()) -> Any:
    """The annotation with `replace` applied to each class in it, however deep."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in _within or inspect.isroutine(annotation):  # such as `np.array`
        return Any
    if (meant := aliased(annotation)) is not None:
        return rewrite(meant, replace, (*_within, annotation))
    if origin in (Literal, type, collections.abc.Callable):
        return annotation
    if origin is Annotated and _reads_itself(arguments[1:]):
        return replace(annotation, SelfReading) or annotation
    if origin is Annotated:
        return Annotated[(rewrite(arguments[0], replace, _within), *arguments[1:])]

    cls = origin or annotation
    if isinstance(cls, type) and (replacement := replace(annotation, cls)) is not None:
        return replacement
    if is_typeddict(annotation):  # before Python 3.12 pydantic refuses typing's own
        fields = {
            name: (Required if name in cls.__required_keys__ else NotRequired)[
                rewrite(hint, replace, (*_within, annotation))
            ]
            for name, hint in typing.get_type_hints(annotation).items()
        }
        return _typed_dict(cls.__name__, fields)
    rewritten = tuple(rewrite(argument, replace, _within) for argument in arguments)
    if rewritten == arguments:
        return annotation
    return (Union if origin is types.UnionType else origin)[rewritten]


def aliased(annotation: Any) -> Any:
    """What a `NewType` or a `type` statement stands for."""
    if isinstance(annotation, typing.NewType):
        return annotation.__supertype__
    alias = get_origin(annotation) or annotation
    if type(alias).__name__ != "TypeAliasType":
        return None
    return alias.__value__[get_args(annotation)] if get_args(annotation) else alias.__value__


def fields_of_class(cls: Any) -> dict[str, Any]:
    """A model's or dataclass's annotations by name in JSON, less those that it reads itself."""
    if kind_of(cls) is Kind.MODEL:
        read_by_validators = _fields_read_by_validators(cls)
        return {
            field.alias or name: field.annotation
            for name, field in cls.model_fields.items()
            if name not in read_by_validators and not _reads_itself(field.metadata)
        }
    try:
        hints = typing.get_type_hints(cls)
    except NameError:
        return {}
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


def _fields_read_by_validators(model: type[BaseModel]) -> set[str]:
    """The fields that have a `field_validator` which expects the input as it was sent."""
    # Pydantic documents this attribute, but not the records in it. No other source will do:
    # in the core schema, a field's validator looks like one that belongs to the field's type.
    validators = model.__pydantic_decorators__.field_validators.values()
    names: set[str] = set()
    for validator in validators:
        if validator.info.mode != "after":
            names.update(validator.info.fields)
    return names


def record_adapter(name: str, fields: Mapping[str, Any]) -> TypeAdapter[Any]:
    """A validator of dicts with these keys, each required unless marked `NotRequired`."""
    record: Any = _typed_dict(name, dict(fields))
    record.__pydantic_config__ = ConfigDict(arbitrary_types_allowed=True)
    return TypeAdapter(record)


def usable(annotation: Any, replace: Replacer) -> Any:
    """The rewritten annotation, or `Any` where pydantic cannot check it, as with a protocol."""
    try:
        rewritten = rewrite(annotation, replace)
        record_adapter("Probe", {"it": rewritten}).rebuild(raise_errors=True)
    except Exception as error:
        logger.debug("Values of %s are not checked: %s", annotation, error)
        return Any
    return rewritten
