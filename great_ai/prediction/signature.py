"""A function's parameters as its callers see them."""

import inspect
import logging
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from inspect import Parameter
from typing import Any, Optional, get_origin

from great_ai.errors import ArgumentTypeError, InvalidInputError, MissingArgumentError
from great_ai.prediction import annotations
from great_ai.prediction.checking import Checker
from great_ai.prediction.conversion import Converter

logger = logging.getLogger("great_ai")

_RETURN = "return"
_VARIADIC = {Parameter.VAR_POSITIONAL: tuple, Parameter.VAR_KEYWORD: dict}


def name_of(func: Callable[..., Any]) -> str:
    named = getattr(func, "func", func)  # a partial
    return getattr(func, "__name__", None) or getattr(named, "__name__", type(func).__name__)


class Signature:
    """Binds, checks and converts arguments. For a batched function it describes one item."""

    def __init__(self, func: Callable[..., Any], *, is_batched: bool = False) -> None:
        self._func, self._is_batched = func, is_batched
        self.name = name_of(func)
        self.declared = inspect.signature(func)
        parameters = self.declared.parameters.values()
        self.parameters = {
            p.name: p.default is p.empty and p.kind not in _VARIADIC for p in parameters
        }
        """Every parameter's name, and whether it is required."""
        # Another library's wrapper may take only `*args`, or look at the first of them.
        self._takes_keywords = not hasattr(func, "__wrapped__") and all(
            p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters
        )
        self._is_all_positional = all(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)
        if is_batched and (not parameters or any(p.kind in _VARIADIC for p in parameters)):
            raise TypeError(f"With max_batch_size, {self.name}() takes named lists, at least one.")

        # Names that are local to the caller exist only now; later ones only once it is called.
        self._evaluated: dict[str, Any] = {}
        self._evaluate(_callers_locals())

    def __getstate__(self) -> dict[str, Any]:
        self._evaluate({})  # another process may not have the names that annotations use
        return {k: v for k, v in vars(self).items() if k not in ("converter", "_checker")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "required" in state:  # a model that 1.0.0 saved may hold a decorated function
            state["parameters"] = state.pop("required")
        vars(self).update(state)

    @cached_property
    def annotations(self) -> dict[str, Any]:
        """The type of each named parameter."""
        self._evaluate({})
        found = {}
        for name, parameter in self.declared.parameters.items():
            if name not in self._evaluated:
                logger.warning("%s() has an unknown type for %r: not checked.", self.name, name)
            if parameter.kind not in _VARIADIC:
                hint = self._evaluated.get(name, Any)
                is_optional = parameter.default is None and hint is not Any
                found[name] = Optional[hint] if is_optional else hint  # noqa: UP045
        return found

    @cached_property
    def output_annotation(self) -> Any:
        self._evaluate({})
        return self._evaluated.get(_RETURN, Any)

    def known_annotation(self, name: str) -> Any:
        """A parameter's type as far as it is known now, while its module may be half run."""
        is_variadic = self.declared.parameters[name].kind in _VARIADIC
        return Any if is_variadic else self._evaluated.get(name, Any)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        found = {}
        for name, parameter in self.declared.parameters.items():
            if parameter.kind in _VARIADIC:
                found[name] = _VARIADIC[parameter.kind]()
            elif not self.parameters[name]:
                found[name] = self._item_default(name, parameter.default)
        return found

    @cached_property
    def converter(self) -> Converter:
        return Converter(self.annotations, self.parameters)

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self.name, self.annotations)

    def bind(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments that were given, by name."""
        if not kwargs and self._is_all_positional and len(args) == len(self.parameters):
            return dict(zip(self.parameters, args, strict=True))  # far quicker than `bind`
        try:
            given = self.declared.bind_partial(*args, **kwargs).arguments
        except TypeError as error:
            raise ArgumentTypeError(f"{self.name}() {error}") from None
        if missing := [
            n for n, is_required in self.parameters.items() if is_required and n not in given
        ]:
            raise MissingArgumentError(f"{self.name}() lacks the argument {', '.join(missing)}.")
        return given

    def bind_input(self, value: Any) -> dict[str, Any]:
        """Arguments by name from a trace's `input`."""
        required = [name for name, is_required in self.parameters.items() if is_required]
        if len(required) == 1:
            return {required[0]: value}
        if not isinstance(value, Mapping):
            raise InvalidInputError(f"{self.name}() needs a dict of its arguments by name.")
        return dict(value)

    def check(self, given: Mapping[str, Any]) -> None:
        self._checker.check(given)

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        """Every argument, defaults included, in the declared order."""
        defaults = self.defaults
        return {name: given[name] if name in given else defaults[name] for name in self.parameters}

    def invoke(self, arguments: dict[str, Any]) -> Any:
        if self._takes_keywords:
            return self._func(**arguments)
        if self._is_all_positional:
            return self._func(*arguments.values())
        bound = inspect.BoundArguments(self.declared, arguments)
        return self._func(*bound.args, **bound.kwargs)

    def _item_default(self, name: str, default: Any) -> Any:
        """A batched `k: list[int]` may give its default as `3` or, to type checkers, as `[3]`."""
        if not self._is_batched or not isinstance(default, list) or len(default) != 1:
            return default
        hint = self.annotations[name]
        return default if hint is Any or get_origin(hint) is list or hint is list else default[0]

    def _evaluate(self, local_names: Mapping[str, Any]) -> None:
        inner = inspect.unwrap(self._func)
        inner = getattr(inner, "func", inner)
        global_names = getattr(inner, "__globals__", None) or vars(inspect.getmodule(inner) or sys)
        written = {name: each.annotation for name, each in self.declared.parameters.items()}
        for name, annotation in {**written, _RETURN: self.declared.return_annotation}.items():
            if name in self._evaluated:
                continue
            try:
                hint = annotations.evaluate(annotation, global_names, local_names)
            except Exception:  # a name that comes later, or a spelling for type checkers only
                continue
            self._evaluated[name] = self._item_of(name, hint) if self._is_batched else hint

    def _item_of(self, name: str, hint: Any) -> Any:
        if (item := annotations.item_of(hint)) is None and name != _RETURN:
            raise TypeError(
                f"With max_batch_size, {self.name}() is given a list for each parameter. "
                f"Annotate {name!r} as list[{getattr(hint, '__name__', hint)}]."
            )
        return item or Any


def _callers_locals() -> Mapping[str, Any]:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("great_ai."):
        frame = frame.f_back
    return frame.f_locals if frame else {}
