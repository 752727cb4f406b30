"""Ending a served call when its time is up, or when its caller has left."""

import asyncio
from collections.abc import Awaitable, Callable
from time import perf_counter

from great_ai.prediction.call import Call, Outcome
from great_ai.serving import slow
from great_ai.serving.runners import Runner

HangUp = Callable[[], Awaitable[object]]
"""Returns once the caller has gone."""


def timeout_error(seconds: float) -> TimeoutError:
    return TimeoutError(f"No answer within {seconds:g} s.")


class Watch:
    """Watches over the current task's call until `stop`."""

    def __init__(self, runner: Runner, call: Call, began: float, hang_up: HangUp | None) -> None:
        self._runner = runner
        self._call = call
        self._began = began
        self._hang_up = hang_up
        self._watcher: asyncio.Task[None] | None = None
        self._has_cancelled = False
        loop = asyncio.get_running_loop()
        self._task = asyncio.current_task(loop)
        self._group = slow.join(self, loop)
        if call.context.settings.limits.timeout_seconds < slow.LATEST_SECONDS:
            self._group.discard(self)
            self.turned_slow()

    def stop(self) -> None:
        self._group.discard(self)
        if self._watcher is not None:
            self._watcher.cancel()
            if self._has_cancelled and self._task is not None:
                self._task.uncancel()

    @property
    def is_only_cause_of_cancellation(self) -> bool:
        return self._has_cancelled and self._task is not None and self._task.cancelling() == 1

    def turned_slow(self) -> None:
        self._watcher = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        limit = self._call.context.settings.limits.timeout_seconds
        try:
            async with asyncio.timeout(self._began + limit - perf_counter()):
                if self._hang_up is not None:
                    await self._hang_up()
                    # A thread cannot be stopped, and its result is worth recording and caching.
                    if self._runner.can_interrupt(self._call):
                        self._end(asyncio.CancelledError("The client left."))
                        return
                await asyncio.Event().wait()
        except TimeoutError:
            self._end(timeout_error(limit))

    def _end(self, error: BaseException) -> None:
        call, outcome = self._call, Outcome(error=error)
        self._runner.endpoint.finish([(call, outcome)])
        # The caller of a queued call awaits only its receipt, which comes by itself.
        if call.outcome is outcome and call.queued_at is None and self._task is not None:
            self._has_cancelled = True
            self._task.cancel()
