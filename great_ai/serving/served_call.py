"""A call that somebody awaits while it goes through a queue."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from time import perf_counter

from great_ai.prediction.call import Call
from great_ai.prediction.scope import Scope
from great_ai.runtime.context import Context
from great_ai.serving import slow
from great_ai.tracing.sink import Receipt

Begin = Callable[[Call], object]

_NO_GROUP: slow.Group = {}


class ServedCall(Call):
    receipt: Receipt
    variables: contextvars.Context

    def __init__(
        self,
        context: Context,
        caller: Scope | None,
        loop: asyncio.AbstractEventLoop,
        begin: Begin,
        arrived_at: float,
        hang_up: Callable[[], Awaitable[object]] | None,
    ) -> None:
        Call.__init__(self, context, caller)
        self.is_served = caller is None or caller.is_served
        self.receipt = loop.create_future()
        self.variables = contextvars.copy_context()
        self.arrived_at = arrived_at
        self.hang_up = hang_up
        self.slow_group = _NO_GROUP
        self.has_begun = False
        self._begin = begin

    def begin(self) -> None:
        """Get the arguments, once."""
        if not self.has_begun:
            self._begin(self)
            self.has_begun = True

    @property
    def seconds_left(self) -> float:
        return self.arrived_at + self.context.settings.limits.timeout_seconds - perf_counter()

    def timeout_error(self) -> TimeoutError:
        return TimeoutError(f"No answer within {self.context.settings.limits.timeout_seconds:g} s.")
