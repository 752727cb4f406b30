"""Giving a call its outcome: from the cache, from an identical call under way, or by running."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

from great_ai.prediction.cache import PredictionCache
from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.execution import Executor
from great_ai.prediction.scope import current_scope

Run = Callable[[Call], Awaitable[Outcome]]


class Resolver:
    """A call that has an outcome keeps it, and one without a cache key always runs."""

    def __init__(self, cache: PredictionCache, executor: Executor) -> None:
        self._cache, self._executor = cache, executor

    def resolve(self, call: Call) -> Outcome:
        """Give the call its outcome, from the cache or by running the function here."""
        while call.outcome is None:
            claim = call.key and self._cache.claim(call.key, is_awaited=False)
            if claim is None:
                try:
                    [call.outcome] = self._executor.run([call])
                finally:
                    self._settle(call, is_awaited=False)
            elif isinstance(claim, Outcome):
                call.outcome = claim
            else:
                self._share(call, claim.result())
        return call.outcome

    async def resolve_async(self, call: Call, run: Run | None = None) -> Outcome:
        """As `resolve`. `run` decides where and with which others the function runs."""
        while call.outcome is None:
            # A served call may be queued behind the prediction that is making this call.
            is_nested = run is None and current_scope() is not None
            claim = call.key and self._cache.claim(call.key, is_awaited=True)
            if claim is None:
                try:
                    call.outcome = await (run or self._executor.run_one)(call)
                finally:
                    self._settle(call, is_awaited=True)
            elif isinstance(claim, Outcome):
                call.outcome = claim
            elif is_nested and self._executor.is_batched:
                call.outcome = await self._executor.run_one(call)
            else:
                self._share(call, await asyncio.wrap_future(claim))
        return call.outcome

    def resolve_together(self, calls: Sequence[Call]) -> None:
        """As `resolve`, running all that the cache cannot answer as one batch."""
        with self._claiming(calls, is_awaited=False) as batch:
            outcomes = self._executor.run(batch) if batch else []
            for call, outcome in zip(batch, outcomes, strict=True):
                call.outcome = outcome
        for call in calls:
            self.resolve(call)

    async def resolve_together_async(self, calls: Sequence[Call]) -> None:
        with self._claiming(calls, is_awaited=True) as batch:
            outcomes = await self._executor.run_async(batch) if batch else []
            for call, outcome in zip(batch, outcomes, strict=True):
                call.outcome = outcome
        for call in calls:
            await self.resolve_async(call)

    @contextmanager
    def _claiming(self, calls: Sequence[Call], *, is_awaited: bool) -> Iterator[list[Call]]:
        batch = []
        for call in (call for call in calls if call.outcome is None):
            claim = call.key and self._cache.claim(call.key, is_awaited=is_awaited)
            if claim is None:
                batch.append(call)
            elif isinstance(claim, Outcome):
                call.outcome = claim
        try:
            yield batch
        finally:
            for call in batch:
                self._settle(call, is_awaited=is_awaited)

    def _settle(self, call: Call, *, is_awaited: bool) -> None:
        if call.key is not None:
            self._cache.settle(
                call.key, call.outcome, call.context.cache_size, is_awaited=is_awaited
            )

    def _share(self, call: Call, outcome: Outcome | None) -> None:
        call.outcome = outcome
        if outcome is not None and outcome.is_cached:
            self._cache.count_hit()
