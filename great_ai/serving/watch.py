"""Ending a served call when its time is up, or when its caller has left."""

import asyncio
from collections.abc import Awaitable, Callable
from time import perf_counter

from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.endpoint import Endpoint
from great_ai.serving.runners import Runner

HangUp = Callable[[], Awaitable[object]]
"""Returns once the caller has gone."""

# Watching takes a task, which would cost a quick call more than its function does.
_UNWATCHED_SECONDS = 0.1


def timeout_error(seconds: float) -> TimeoutError:
    return TimeoutError(f"No answer within {seconds:g} s.")


class Watch:
    """Watches over the current task's call until `stop`.

    Attributes:
        has_cancelled: Whether it has cancelled that task, to interrupt an async function.
    """

    has_cancelled = False
    _watcher: "asyncio.Task[None] | None" = None

    def __init__(
        self, endpoint: Endpoint, runner: Runner, call: Call, began: float, hang_up: HangUp | None
    ) -> None:
        self._endpoint = endpoint
        self._runner = runner
        self._call = call
        self._hang_up = hang_up
        self._limit_seconds = call.context.settings.limits.timeout_seconds
        self._deadline = began + self._limit_seconds
        loop = asyncio.get_running_loop()
        self._callers_task = asyncio.current_task(loop)
        self._timer = loop.call_later(min(_UNWATCHED_SECONDS, self._limit_seconds), self._start)

    def stop(self) -> None:
        self._timer.cancel()
        if self._watcher is not None:
            self._watcher.cancel()
        if self.has_cancelled and self._callers_task is not None:
            self._callers_task.uncancel()

    @property
    def is_only_cause_of_cancellation(self) -> bool:
        task = self._callers_task
        return self.has_cancelled and task is not None and task.cancelling() == 1

    def _start(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        try:
            async with asyncio.timeout(self._deadline - perf_counter()):
                if self._hang_up is not None:
                    await self._hang_up()
                    # A thread cannot be stopped, and its result is worth recording and caching.
                    if self._runner.can_interrupt(self._call):
                        self._end(asyncio.CancelledError("The client left."))
                        return
                await asyncio.Event().wait()
        except TimeoutError:
            self._end(timeout_error(self._limit_seconds))

    def _end(self, error: BaseException) -> None:
        call, outcome = self._call, Outcome(error=error)
        self._endpoint.finish([(call, outcome)])
        # The caller of a queued call awaits only its receipt, which comes by itself.
        if call.outcome is outcome and call.queued_at is None and self._callers_task is not None:
            self.has_cancelled = True
            self._callers_task.cancel()
