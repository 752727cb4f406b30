"""Running each call of an async function at once, in a task of its own."""

import asyncio
from collections.abc import Callable, Sequence

from great_ai.prediction.endpoint import Endpoint
from great_ai.serving.runners.base import Runner
from great_ai.serving.served_call import ServedCall


class TaskRunner(Runner):
    def __init__(self, endpoint: Endpoint, count_batch: Callable[[int], None]) -> None:
        super().__init__(endpoint, count_batch)
        self._tasks: dict[ServedCall, asyncio.Task[None]] = {}

    def put(self, calls: Sequence[ServedCall]) -> None:
        loop = asyncio.get_running_loop()
        for call in calls:
            self._tasks[call] = loop.create_task(self._run(call), context=call.variables)

    def drop(self, call: ServedCall) -> None:
        if (task := self._tasks.pop(call, None)) is not None:
            task.cancel()

    async def _run(self, call: ServedCall) -> None:
        try:
            await self._endpoint.run_async([call])
        except asyncio.CancelledError as error:  # by `drop`, by the loop's end, or by itself
            self._endpoint.cut_short(call, error)
        finally:
            self._tasks.pop(call, None)
