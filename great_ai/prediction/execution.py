"""Running the user's function for one call or for a batch."""

import asyncio
import inspect
from collections.abc import Collection, Sequence
from time import perf_counter
from typing import Any

from pydantic_core import to_json

from great_ai.errors import GreatAIError
from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.parameter import Rule
from great_ai.prediction.scope import Scope, active_scope
from great_ai.prediction.signature import Signature
from great_ai.values.encoding import TAG_BYTES, encode, is_whole
from great_ai.values.kinds import Kind, kind_of, rows_of
from great_ai.values.snapshot import snapshot

_LARGEST_CACHED_BYTES = 4 * 2**20


class BatchError(GreatAIError):
    """A batched function did not return one output for each item."""


class Executor:
    """Gives one outcome for each call. The calls of a batch share their context."""

    def __init__(self, signature: Signature, rules: Collection[Rule], is_batched: bool) -> None:
        self.signature, self.rules, self.is_batched = signature, frozenset(rules), is_batched
        self.has_secrets = any(rule.is_secret for rule in rules)

    def run(self, calls: Sequence[Call]) -> list[Outcome]:
        with _Run(self, calls) as run:
            run.result = self.signature.invoke(run.arguments)
        return run.outcomes() or [self.run([call])[0] for call in calls]

    async def run_async(self, calls: Sequence[Call]) -> list[Outcome]:
        with _Run(self, calls) as run:
            result = self.signature.invoke(run.arguments)
            run.result = await result if inspect.isawaitable(result) else result
        return run.outcomes() or [(await self.run_async([call]))[0] for call in calls]

    async def run_one(self, call: Call) -> Outcome:
        return (await self.run_async([call]))[0]


class _Run:
    """Holds the scope open around the function, and catches what it raises."""

    __slots__ = (
        "_began",
        "_calls",
        "_error",
        "_executor",
        "_scope",
        "_token",
        "arguments",
        "result",
    )

    def __init__(self, executor: Executor, calls: Sequence[Call]) -> None:
        self._executor, self._calls = executor, calls
        self._error: BaseException | None = None
        self.result: Any = None
        self.arguments = calls[0].arguments
        if executor.is_batched:
            # A failed batch is run again item by item, so it gets copies that it may change.
            own = snapshot if len(calls) > 1 else lambda value: value
            self.arguments = {n: [own(call.arguments[n]) for call in calls] for n in self.arguments}

    def __enter__(self) -> "_Run":
        executor = self._executor
        self._scope = Scope(self._calls[0].context, executor.rules, executor.has_secrets)
        self._token = active_scope.set(self._scope)
        self._began = perf_counter()
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        self._scope.is_open = False
        if isinstance(error, GeneratorExit):  # the loop is gone, and its context with it
            return False
        active_scope.reset(self._token)
        self._error = error
        return not (isinstance(error, asyncio.CancelledError) and _is_being_cancelled())

    def outcomes(self) -> list[Outcome] | None:
        """`None` when a batch failed, and it is not known which item is to blame."""
        milliseconds = (perf_counter() - self._began) * 1000
        calls, outputs = self._calls, [self.result]
        if self._error is None and self._executor.is_batched:
            outputs = _items(self.result)
            if len(outputs) != len(calls):
                self._error = BatchError(
                    f"{self._executor.signature.name}() must return a list with one output for "
                    f"each of its {len(calls)} inputs."
                )
        if self._error is None:
            return [self._success(c, o, milliseconds) for c, o in zip(calls, outputs, strict=True)]
        if len(calls) > 1 and not isinstance(self._error, KeyboardInterrupt):
            return None
        scope = self._scope
        failure = Outcome(
            None, None, self._error, scope.logged, (*scope.models,), milliseconds, scope.has_secrets
        )
        return [failure] * len(calls)

    def _success(self, call: Call, output: Any, milliseconds: float) -> Outcome:
        scope, encoded = self._scope, encode(output)
        outcome = Outcome(output, encoded, None, scope.logged, (*scope.models,), milliseconds)
        json = to_json(encoded)
        outcome.output_bytes = size = len(json)
        is_data = TAG_BYTES not in json or is_whole(encoded)
        if call.key is not None and is_data and size <= _LARGEST_CACHED_BYTES:
            outcome.reusable = Outcome(
                snapshot(output), encoded, None, scope.logged, outcome.models, is_cached=True
            )
            outcome.reusable.output_bytes = size
        return outcome


def _items(result: Any) -> list[Any]:
    kind = kind_of(type(result))
    is_sequence = kind in (Kind.LIST, Kind.TUPLE) or getattr(result, "ndim", 0) > 0
    return list(rows_of(result)) if is_sequence else []


def _is_being_cancelled() -> bool:
    """Tells our own cancellation from one that leaked out of something the function awaited."""
    try:
        task = asyncio.current_task()
    except RuntimeError:
        return False
    return task is not None and task.cancelling() > 0
