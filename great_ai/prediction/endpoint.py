"""The one path of every call: validate, snapshot, cache, run, trace, store.

Requests, `submit`, Python calls, batches and evaluations all take it. They differ in the
`Context` that they bring, and in where they let the function run.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from great_ai.errors import ArgumentValidationError, MissingArgumentError
from great_ai.prediction import caching
from great_ai.prediction.call import LARGE_BYTES, Call, Outcome
from great_ai.prediction.execution import Run
from great_ai.prediction.function import Function
from great_ai.prediction.recording import document_of, result_of
from great_ai.prediction.scope import current_scope, log_argument
from great_ai.runtime.context import Context
from great_ai.tracing.documents import Record, bounded_record
from great_ai.tracing.sink import release
from great_ai.tracing.trace import Trace

Continuation = Coroutine[Any, Any, None]
Defer = Callable[[Continuation], object]
"""Sees that the rest of a run is awaited, when a function that seemed sync gave a coroutine."""


def _run_on_new_loop(rest: Continuation) -> None:
    # The caller's thread may be running a loop already, as a notebook's is.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, rest).result()


class Endpoint:
    """A call is made by `begin`, and `answer` leaves it with its outcome and its trace stored."""

    def __init__(self, function: Function) -> None:
        self.function = function

    def call(
        self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Trace[Any] | Coroutine[Any, Any, Trace[Any]]:
        """A plain Python call, which runs on the caller's own thread."""
        if self.function.is_async:
            return self.call_async(context, args, kwargs)
        call = self.begin_python(Call(context, current_scope()), args, kwargs)
        deferred: list[Continuation] = []
        self.answer([call], deferred.append)
        if deferred:
            # The caller may block on an identical call before it awaits this one.
            caching.settle(call, None)
            call.key = None
            return self._complete(call, deferred[0])
        return result_of(call)

    async def call_async(
        self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Trace[Any]:
        call = self.begin_python(Call(context, current_scope()), args, kwargs)
        await self.answer_async([call])
        return result_of(call)

    async def _complete(self, call: Call, rest: Continuation) -> Trace[Any]:
        await self.answer_async([call], lambda _: rest)
        return result_of(call)

    # Validate and snapshot.

    def begin_python(self, call: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        """As `begin`, for arguments that have not been bound or checked."""
        try:
            given = self.function.signature.bind(args, kwargs)
        except (ArgumentValidationError, MissingArgumentError) as error:
            call.known_outcome = Outcome(error=error)
            return call
        return self.begin(call, given, checks_types=True)

    def begin(self, call: Call, given: dict[str, Any], *, checks_types: bool = False) -> Call:
        function = self.function
        call.arguments = function.signature.complete(given)
        if function.secrets and call.caller is not None:
            call.caller.note_secret()
        try:
            for name, value in call.arguments.items():
                if name not in function.secrets:
                    log_argument(call.logged, name, value)
            if checks_types:
                function.signature.check(given)
            for rule in function.rules:
                rule.enforce(call.arguments[rule.name], function.name)
        except Exception as error:
            call.known_outcome = Outcome(error=error)
        else:
            call.key = caching.key_of(function, call)
        return call

    # Consult the cache.

    def answer(self, calls: Sequence[Call], defer: Defer = _run_on_new_loop) -> None:
        """The calls that the cache cannot answer run as one batch, on this thread."""
        unanswered = calls
        try:
            while unanswered:
                known, to_run, waiting = caching.plan(self.function, unanswered, is_awaited=False)
                self.finish(known)
                if to_run:
                    self.run(to_run, defer)
                for call, flight in waiting:
                    caching.share(self.function, call, flight.result())
                unanswered = [call for call, _ in waiting]
        except BaseException as error:
            self._abandon(calls, error)
            raise

    async def answer_async(
        self, calls: Sequence[Call], run: Callable[[Sequence[Call]], Awaitable[None]] | None = None
    ) -> None:
        """As `answer`. With `run`, the calls go to a queue instead of running in this task."""
        loop = asyncio.get_running_loop()
        for call in calls:
            call.receipt = loop.create_future()
        unanswered = calls
        try:
            while unanswered:
                known, to_run, waiting = caching.plan(self.function, unanswered, is_awaited=True)
                if known:
                    await self._finish_async(known)
                if to_run:
                    await (run or self.run_async)(to_run)
                for call, flight in waiting:
                    caching.share(self.function, call, await asyncio.wrap_future(flight))
                unanswered = [call for call, _ in waiting]
        except BaseException as error:
            self._abandon(calls, error)
            raise
        for call in calls:
            assert call.receipt is not None
            await call.receipt

    # Run.

    def run(
        self, calls: Sequence[Call], defer: Defer, is_idle: Callable[[], bool] = lambda: False
    ) -> None:
        """Run the function on this thread, and finish the calls.

        Args:
            is_idle: Says whether the thread has nothing else to do once the function has run.
        """
        run = Run(self.function, calls)
        if run.gave_coroutine:
            self.function.is_async = True
            defer(self._resume(run))
        elif (outcomes := run.outcomes()) is not None:
            self.finish(zip(calls, outcomes, strict=True), is_idle=is_idle())
        else:
            for call in _unfinished(calls):
                if call.variables is None:
                    self.run([call], defer)
                else:
                    call.variables.run(self.run, [call], defer)

    async def run_async(self, calls: Sequence[Call]) -> None:
        await self._resume(Run(self.function, calls))

    async def _resume(self, run: Run) -> None:
        await run.wait()
        if (outcomes := run.outcomes()) is not None:
            await self._finish_async(list(zip(run.calls, outcomes, strict=True)))
        else:
            for call in _unfinished(run.calls):
                await asyncio.create_task(self.run_async([call]), context=call.variables)

    # Trace and store.

    def finish(self, results: Iterable[tuple[Call, Outcome]], *, is_idle: bool = False) -> None:
        """End the calls that have not ended. Awaited ones are stored in the background."""
        calls = [call for call, outcome in results if _end(call, outcome)]
        receipts = [call.receipt for call in calls if call.receipt is not None]
        if not receipts:
            self._store(calls)
            return
        if not calls[0].is_traced:
            release(receipts)
            return
        try:
            records = [self._record(call) for call in calls]
            calls[0].context.sink().store_soon(records, receipts, is_idle=is_idle)
        except Exception as error:  # the callers may be on another thread, and must not wait on
            release(receipts, error)

    async def _finish_async(self, results: list[tuple[Call, Outcome]]) -> None:
        if any(call.is_large or outcome.output_bytes > LARGE_BYTES for call, outcome in results):
            await asyncio.to_thread(self.finish, results)
        else:
            self.finish(results)

    def _abandon(self, calls: Sequence[Call], error: BaseException) -> None:
        """The caller was cancelled or interrupted, and may be gone before a later write."""
        outcome = Outcome(error=error)
        self._store([call for call in calls if _end(call, outcome)])

    def _store(self, calls: Sequence[Call]) -> None:
        if calls and calls[0].is_traced:
            calls[0].context.sink().store([self._record(call) for call in calls])

    def _record(self, call: Call) -> Record:
        assert call.outcome is not None
        call.document = document_of(self.function, call, call.outcome)
        call.record = bounded_record(call.document, call.context.settings.limits.max_value_bytes)
        return call.record


def _end(call: Call, outcome: Outcome) -> bool:
    is_first = call.end(outcome)
    if is_first:
        caching.settle(call, outcome)
    return is_first


def _unfinished(calls: Sequence[Call]) -> Iterable[Call]:
    """A call may end while those before it run, when its time is up or its caller leaves."""
    return (call for call in calls if call.outcome is None)
