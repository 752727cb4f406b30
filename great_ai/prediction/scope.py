"""What the code inside a running prediction can reach, and `log_metric`, which adds to it."""

import inspect
import logging
import reprlib
from collections.abc import Collection
from contextvars import ContextVar
from typing import Any

from great_ai import settings
from great_ai.prediction.context import Context, live_context
from great_ai.values.snapshot import snapshot

logger = logging.getLogger("great_ai")


class Scope:
    """One run of a wrapped function, for one call or for a batch."""

    __slots__ = ("applied_rules", "context", "has_secrets", "is_open", "logged", "models", "parent")

    def __init__(
        self, context: Context, applied_rules: Collection[object], has_secrets: bool
    ) -> None:
        self.context = context
        self.applied_rules = applied_rules
        self.has_secrets = has_secrets
        self.parent = current_scope()
        self.is_open = True
        self.logged: dict[str, Any] = {}
        self.models: dict[tuple[str, int], None] = {}
        if has_secrets:
            self.note_secret()

    def note_secret(self) -> None:
        """An exception may now quote an unlogged value, here and in every caller."""
        self.has_secrets = True
        if self.parent is not None:
            self.parent.note_secret()


active_scope: ContextVar[Scope | None] = ContextVar("great_ai_scope", default=None)


def current_scope() -> Scope | None:
    scope = active_scope.get()
    # A task that a prediction started may outlive it.
    return scope if scope is not None and scope.is_open else None


def current_context() -> Context:
    scope = current_scope()
    return live_context(settings.current()) if scope is None else scope.context


def log_argument(logged: dict[str, Any], name: str, value: Any) -> None:
    logged[f"arg:{name}:value"] = snapshot(value)
    if isinstance(value, str):
        logged[f"arg:{name}:length"] = len(value)


def log_metric(argument_name: str, value: Any, disable_logging: bool = False) -> None:
    """Add `metric:<calling function>:<argument_name>` to the trace of the running prediction.

    In a batch it is added to every item's trace. Outside a prediction it is only printed.

    Args:
        argument_name: The metric's name.
        value: Any value that a trace can hold.
        disable_logging: Do not print it to the console.
    """
    frame = inspect.currentframe()
    caller = frame and frame.f_back
    while caller and caller.f_back and caller.f_code.co_name.endswith(("comp>", "genexpr>")):
        caller = caller.f_back
    key = f"metric:{caller.f_code.co_name if caller else ''}:{argument_name}"

    if (scope := current_scope()) is not None:
        scope.logged[key] = snapshot(value)
    if not disable_logging and logger.isEnabledFor(logging.INFO):
        logger.info("%s = %s", key, reprlib.repr(value))
