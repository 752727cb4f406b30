"""`use_model`: handing a stored model to a function."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from great_ai import runtime
from great_ai.large_file.names import LATEST, check_name
from great_ai.models.requests import ModelRequest
from great_ai.prediction.decorating import Arguments, decorate, refuse_wrapped
from great_ai.prediction.scope import current_scope
from great_ai.prediction.signature import name_of

R = TypeVar("R")


def use_model(
    key: str,
    *,
    version: int | str = LATEST,
    model_kwarg_name: str = "model",
    loader: Callable[[Path], Any] | None = None,
) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Pass a stored model to a function, whose callers then leave that parameter out.

    The model is loaded once in a process, on first use. Loading a pickle runs code, so use
    only a store that you trust.

    Args:
        key: The name that was given to `save_model`.
        version: A number, `"latest"`, which is looked up once, or an alias, which a server
            follows as it moves.
        model_kwarg_name: The parameter that receives the model.
        loader: Given the stored file's or folder's path, makes the object to pass. Without it
            a file is loaded with dill, and a folder is passed as its `Path`.
    """
    check_name(key)

    def apply(func: Callable[..., R]) -> Callable[..., R]:
        refuse_wrapped(func, "use_model")
        signature = inspect.signature(func)
        position = _position(signature, model_kwarg_name, name_of(func))
        request = ModelRequest(key, version, loader)
        runtime.current().models.declare(request, _source_file(func))

        wrapper = decorate(func, request, partial(_inject, request, model_kwarg_name, position))
        others = [each for name, each in signature.parameters.items() if name != model_kwarg_name]
        wrapper.__signature__ = signature.replace(parameters=others)  # type: ignore[attr-defined]
        return wrapper

    return apply


def _source_file(func: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(func), "__code__", None)
    return "" if code is None else code.co_filename


def _position(signature: inspect.Signature, name: str, function_name: str) -> int | None:
    """Where the model goes among positional arguments, if it can go there."""
    parameters = signature.parameters
    if name in parameters:
        is_keyword_only = parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
        return None if is_keyword_only else list(parameters).index(name)
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return None
    raise ValueError(
        f"{function_name}() has no parameter {name!r} for the model. "
        "Add it, or name another with model_kwarg_name=."
    )


def _inject(
    request: ModelRequest,
    name: str,
    position: int | None,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Arguments:
    if (scope := current_scope()) is not None:
        model = scope.use_model(request)
    else:
        models = runtime.current().context.models
        models.uses[request.key, None] += 1
        model = models.get(request)
    if position is not None and position <= len(args):
        return (*args[:position], model.value, *args[position:]), kwargs
    return args, {**kwargs, name: model.value}
