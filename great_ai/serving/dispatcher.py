"""The way in for a served call, whichever protocol brought it: limits, deadline and metrics."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

from great_ai.errors import UnavailableError
from great_ai.prediction import caching
from great_ai.prediction.cache import Flight
from great_ai.prediction.call import Outcome
from great_ai.prediction.endpoint import Endpoint, end
from great_ai.prediction.function import Function
from great_ai.prediction.recording import result_of
from great_ai.prediction.scope import current_scope
from great_ai.runtime import Runtime
from great_ai.serving import slow
from great_ai.serving.counting import Counts
from great_ai.serving.runners import Runner, runner_for
from great_ai.serving.served_call import Begin, ServedCall
from great_ai.tracing.trace import Trace


class Dispatcher:
    """One function's queue.

    The calls that arrive in one turn of an event loop take each step together, which is quicker
    than taking each call through all the steps. Their callers only await their receipts.

    Attributes:
        admitted: How many calls are waiting, running or being stored.
    """

    def __init__(self, runtime: Runtime, function: Function) -> None:
        self.runtime = runtime
        self.function = function
        self.endpoint = Endpoint(function)
        self.counts = Counts(runtime.metrics, function.name)
        self.admitted = 0
        self._has_had_models = False
        self._arrivals: dict[asyncio.AbstractEventLoop, list[ServedCall]] = {}
        self._runner = runner_for(self.endpoint, self.counts.batch_size.observe)

    async def submit(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Trace[Any]:
        begin = partial(self.endpoint.begin_python, args=args, kwargs=kwargs)
        return result_of(await self.serve(begin, perf_counter()))

    async def serve(
        self,
        begin: Begin,
        arrived_at: float,
        is_large: bool = False,
        hang_up: Callable[[], Awaitable[object]] | None = None,
    ) -> ServedCall:
        """Take a call to its end, whatever that is. When this returns, its trace is stored.

        Args:
            begin: Gives the new call its arguments, through `Endpoint.begin`.
            arrived_at: When the request arrived, by `perf_counter`.
            is_large: Whether `begin` would hold up the event loop.
            hang_up: Returns once the caller has gone, so that its call need not run.

        Raises:
            UnavailableError: The queue is full, the function is stuck, or a model is missing.
            TimeoutError: The time was up before the call could begin.
            Exception: Whatever `begin` raises.
        """
        self.check_capacity(arrived_at)
        self.admitted += 1
        loop = asyncio.get_running_loop()
        caller = current_scope()
        context = self.runtime.context if caller is None else caller.context
        call = ServedCall(context, caller, loop, begin, arrived_at, hang_up)
        try:
            if is_large or not self._has_had_models:
                await self._prepare(call, is_large)
            if loop in self._arrivals:
                self._arrivals[loop].append(call)
            else:
                self._arrivals[loop] = [call]
                loop.call_soon(self._admit_arrivals, loop)
            await call.receipt
        except BaseException as error:
            if call.has_begun and not isinstance(error, Exception):
                self.endpoint.abandon([call], error)
                self._runner.drop(call)
            self.counts.add_error(error, arrived_at)
            raise
        finally:
            self.admitted -= 1
            call.slow_group.pop(call, None)
        self.counts.add_call(call)
        return call

    def check_capacity(self, arrived_at: float) -> None:
        """Refuse, and count, a request for which there is no room. Ask before reading a body."""
        max_queued = self.runtime.settings.limits.max_queued
        if self.admitted >= max_queued and self.queued >= max_queued:
            error = UnavailableError("Too many predictions are waiting. Try again.")
        elif self._runner.busy_threads and self.is_stuck:
            error = UnavailableError("The function is not returning. Try again.")
        else:
            return
        self.counts.add_error(error, arrived_at)
        raise error

    @property
    def queued(self) -> int:
        return max(self.admitted - self._runner.running, 0)

    @property
    def is_stuck(self) -> bool:
        """Whether every thread of a sync function is past the time limit."""
        return self._runner.is_stuck(self.runtime.settings.limits.timeout_seconds)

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
        self._runner.close()

    async def _prepare(self, call: ServedCall, is_large: bool) -> None:
        """Do on a thread what would hold up the event loop."""
        try:
            async with asyncio.timeout(call.seconds_left):
                if not self._has_had_models:
                    await self._wait_for_models()
                if is_large:
                    call.is_large = True
                    await asyncio.to_thread(call.begin)
        except TimeoutError:
            raise call.timeout_error() from None

    async def _wait_for_models(self) -> None:
        if not self.has_models_loaded:
            try:
                await asyncio.to_thread(self.load_models)
            except Exception as error:
                raise UnavailableError("A model cannot be loaded; see the log.") from error
        self._has_had_models = True

    def _admit_arrivals(self, loop: asyncio.AbstractEventLoop) -> None:
        calls = []
        for call in self._arrivals.pop(loop):
            if call.receipt.done():  # its caller was cancelled
                continue
            try:
                call.variables.run(call.begin)
            except (StopIteration, SystemExit) as error:  # a future cannot carry these to a task
                call.receipt.set_exception(
                    RuntimeError(f"Validation raised {type(error).__name__}")
                )
            except Exception as error:
                call.receipt.set_exception(error)
            else:
                calls.append(call)

        group, watch = slow.group_to_join(loop), self._start_watching
        is_limit_short = self.runtime.settings.limits.timeout_seconds < slow.LATEST_SECONDS
        for call in calls:
            if is_limit_short:
                watch(call)
            else:
                call.slow_group = group
                group[call] = watch
        self._dispatch(calls)
        self.runtime.upkeep.start()

    def _dispatch(self, calls: Sequence[ServedCall]) -> None:
        """Answer from the cache, or wait for an identical call, or queue."""
        known, to_run, waiting = caching.plan(self.function, calls, is_awaited=True)
        for call, outcome in known:
            if end(call, outcome):
                self.endpoint.record_soon([call])
        for call, flight in waiting:
            flight.add_done_callback(partial(self._hand_back, call))
        if to_run:
            self._current_runner().put(to_run)

    def _hand_back(self, call: ServedCall, flight: Flight) -> None:
        """Called on whichever thread has ended the identical call."""
        with suppress(RuntimeError):  # the loop has closed, so nobody waits
            call.receipt.get_loop().call_soon_threadsafe(self._resume, call, flight.result())

    def _resume(self, call: ServedCall, shared: Outcome | None) -> None:
        if call.outcome is None:
            caching.share(self.function, call, shared)
            self._dispatch([call])

    def _current_runner(self) -> Runner:
        # A function that seemed sync turns out to be async when it first returns a coroutine.
        if self.function.is_async and not self._runner.is_async:
            self._runner.close()
            self._runner = runner_for(self.endpoint, self.counts.batch_size.observe)
        return self._runner

    def _start_watching(self, call: ServedCall) -> None:
        watcher = asyncio.create_task(self._watch(call), context=call.variables.copy())
        call.receipt.add_done_callback(lambda _: watcher.cancel())

    async def _watch(self, call: ServedCall) -> None:
        """End the call when its time is up, or when its caller has left."""
        try:
            async with asyncio.timeout(call.seconds_left):
                if call.hang_up is not None:
                    await call.hang_up()
                    # A thread cannot be stopped, and its result is worth recording and caching.
                    if self._runner.can_interrupt(call):
                        self._cut_short(call, asyncio.CancelledError("The client left."))
                        return
                await asyncio.Event().wait()
        except TimeoutError:
            self._cut_short(call, call.timeout_error())

    def _cut_short(self, call: ServedCall, error: BaseException) -> None:
        if self.endpoint.cut_short(call, error):
            self._runner.drop(call)


def dispatcher_of(runtime: Runtime, function: Function) -> Dispatcher:
    """A function has one queue, whichever services and routes it is called through."""
    if function not in runtime.dispatchers:
        with runtime.lock:
            if function not in runtime.dispatchers:
                runtime.dispatchers[function] = Dispatcher(runtime, function)
    return runtime.dispatchers[function]
