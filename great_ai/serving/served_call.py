"""A call that somebody awaits while it goes through a queue."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable
from time import perf_counter

from great_ai.errors import DeadlineError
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
        self.slow_group = _NO_GROUP
        self.has_begun = False
        self._begin = begin
        self._hang_up = hang_up

    def begin(self) -> None:
        """Get the arguments, once."""
        if self.has_begun:
            return
        try:
            self._begin(self)
        except BaseException as error:
            if isinstance(error, Exception) and not isinstance(error, StopIteration):
                raise
            # A user's validator may raise anything, and a future cannot carry these to a task.
            raise RuntimeError(f"Validation raised {type(error).__name__}") from None
        self.has_begun = True

    async def wait_for_hang_up(self) -> bool:
        """Returns `True` once the caller has gone, or `False` if that cannot be known."""
        if self._hang_up is None:
            return False
        try:
            await self._hang_up()
        except Exception:  # a host's middleware may refuse to be asked after the body
            return False
        return True

    @property
    def seconds_left(self) -> float:
        return self.arrived_at + self.context.settings.limits.timeout_seconds - perf_counter()

    def deadline_error(self) -> DeadlineError:
        seconds = self.context.settings.limits.timeout_seconds
        return DeadlineError(f"No answer within {seconds:g} s.")
