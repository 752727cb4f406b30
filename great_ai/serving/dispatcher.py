"""The way in for a served call, whichever protocol brought it: limits, deadline and metrics."""

import asyncio
from collections.abc import Callable, Sized
from functools import partial
from time import perf_counter
from typing import Any

from great_ai.errors import ArgumentValidationError, UnavailableError
from great_ai.prediction.call import Call
from great_ai.prediction.endpoint import Endpoint
from great_ai.prediction.function import Function
from great_ai.prediction.recording import result_of
from great_ai.prediction.scope import current_scope
from great_ai.runtime import Runtime
from great_ai.serving.counting import CLIENT_LEFT, Counts, status_code
from great_ai.serving.runners import Runner, runner_for
from great_ai.serving.watch import HangUp, Watch, timeout_error
from great_ai.tracing.trace import Trace


class Dispatcher:
    """One function's queue.

    Attributes:
        admitted: How many calls are waiting, running or being stored.
    """

    def __init__(self, runtime: Runtime, function: Function) -> None:
        self.function = function
        self.endpoint = Endpoint(function)
        self.counts = Counts(runtime.metrics, function.name)
        self.admitted = 0
        self.runtime = runtime
        self._has_had_models = False
        self._runners: dict[bool, Runner] = {}
        self._busy_threads: Sized = ()

    async def submit(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Trace[Any]:
        begin = partial(self.endpoint.begin_python, args=args, kwargs=kwargs)
        return result_of(await self.serve(begin, perf_counter()))

    async def serve(
        self,
        begin: Callable[[Call], object],
        began: float,
        is_large: bool = False,
        hang_up: HangUp | None = None,
    ) -> Call:
        """Take a call to its end, whatever that is. When this returns, its trace is stored.

        Args:
            begin: Gives the new call its arguments, through `Endpoint.begin`.
            began: When the request arrived, by `perf_counter`.
            is_large: Whether `begin` would hold up the event loop.
            hang_up: Tells that the caller has gone, so that its call need not run.

        Raises:
            UnavailableError: The queue is full, the function is stuck, or a model is missing.
            TimeoutError: The time was up before the call could begin.
            Exception: Whatever `begin` raises.
        """
        self.check_capacity(began)
        self.runtime.upkeep.start()
        self.admitted += 1
        try:
            if is_large or not self._has_had_models:
                call = await self._begin_slowly(begin, began, is_large)
            else:
                call = self._begin(begin)
            runner = self._runners.get(self.function.is_async) or self._start_runner()
            watch = Watch(runner, call, began, hang_up)
            try:
                await self.endpoint.answer_async([call], runner.run)
            except asyncio.CancelledError:
                if not watch.is_only_cause_of_cancellation or call.receipt is None:
                    raise
                await call.receipt
            finally:
                watch.stop()
                if call.started_at is None:
                    runner.discard(call)
        except BaseException as error:
            self.counts.add(_code_of(error), began)
            raise
        finally:
            self.admitted -= 1
        self._count(call, began)
        return call

    def check_capacity(self, began: float) -> None:
        """Refuse, and count, a request for which there is no room. Ask before reading a body."""
        max_queued = self.runtime.settings.limits.max_queued
        if self.admitted >= max_queued and self.queued >= max_queued:
            reason = "Too many predictions are waiting. Try again."
        elif self._busy_threads and self.is_stuck:
            reason = "The function is not returning. Try again."
        else:
            return
        self.counts.add(503, began)
        raise UnavailableError(reason)

    @property
    def queued(self) -> int:
        running = sum(runner.running for runner in list(self._runners.values()))
        return max(self.admitted - running, 0)

    @property
    def is_stuck(self) -> bool:
        """Whether every thread of a sync function is past the time limit."""
        runner = self._runners.get(self.function.is_async)
        return runner is not None and runner.is_stuck(self.runtime.settings.limits.timeout_seconds)

    @property
    def has_models_loaded(self) -> bool:
        models = self.runtime.context.models
        return all(map(models.has_loaded, self.function.model_requests(models)))

    def load_models(self) -> None:
        models = self.runtime.context.models
        for request in self.function.model_requests(models):
            models.get(request)

    def refresh_gauges(self) -> None:
        self.counts.write()
        self.counts.queue_depth.set(self.queued)

    def close(self) -> None:
        for runner in self._runners.values():
            runner.close()

    def _begin(self, begin: Callable[[Call], object], is_large: bool = False) -> Call:
        caller = current_scope()
        call = Call(self.runtime.context if caller is None else caller.context, caller)
        call.is_served = caller is None or caller.is_served
        call.is_large = is_large
        begin(call)
        return call

    async def _begin_slowly(
        self, begin: Callable[[Call], object], began: float, is_large: bool
    ) -> Call:
        limit = self.runtime.settings.limits.timeout_seconds
        try:
            async with asyncio.timeout(began + limit - perf_counter()):
                if not self._has_had_models:
                    await self._wait_for_models()
                if is_large:
                    return await asyncio.to_thread(self._begin, begin, True)
        except TimeoutError:
            raise timeout_error(limit) from None
        return self._begin(begin)

    async def _wait_for_models(self) -> None:
        if not self.has_models_loaded:
            try:
                await asyncio.to_thread(self.load_models)
            except Exception as error:
                raise UnavailableError("A model cannot be loaded; see the log.") from error
        self._has_had_models = True

    def _count(self, call: Call, began: float) -> None:
        outcome = call.outcome
        assert outcome is not None
        lookup = None
        if call.key is not None:
            lookup = "hit" if outcome.is_cached else "miss"
        self.counts.add(200 if outcome.error is None else status_code(outcome), began, lookup)

    def _start_runner(self) -> Runner:
        # A function that seemed sync gets a second runner once it has returned a coroutine.
        with self.runtime.lock:
            is_async = self.function.is_async
            if is_async not in self._runners:
                self._runners[is_async] = runner_for(self.endpoint, self.counts.batch_size.observe)
                self._busy_threads = self._runners[is_async].busy_threads
            return self._runners[is_async]


def dispatcher_of(runtime: Runtime, function: Function) -> Dispatcher:
    """A function has one queue, whichever services and routes it is called through."""
    if function not in runtime.dispatchers:
        with runtime.lock:
            if function not in runtime.dispatchers:
                runtime.dispatchers[function] = Dispatcher(runtime, function)
    return runtime.dispatchers[function]


def _code_of(error: BaseException) -> int:
    match error:
        case UnavailableError():
            return 503
        case TimeoutError():
            return 504
        case asyncio.CancelledError():
            return CLIENT_LEFT
        case ArgumentValidationError():
            return 422
    return getattr(error, "status_code", 500)
