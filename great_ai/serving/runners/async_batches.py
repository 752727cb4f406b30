"""Running a batched async function. A batch is whatever queued while the function was busy."""

import asyncio
import contextvars
from collections.abc import Callable, Sequence

from great_ai.prediction.endpoint import Endpoint
from great_ai.serving.queue import CallQueue, shared_variables
from great_ai.serving.runners.base import Runner
from great_ai.serving.served_call import ServedCall


class AsyncBatchRunner(Runner):
    """Runs `threads` batches at a time on each event loop."""

    def __init__(self, endpoint: Endpoint, count_batch: Callable[[int], None]) -> None:
        super().__init__(endpoint, count_batch)
        # A call runs on its caller's loop, so each loop that is in use has a queue and workers.
        self._queues: dict[asyncio.AbstractEventLoop, CallQueue] = {}
        self._workers: set[asyncio.Task[None]] = set()
        self._batches: dict[asyncio.Task[None], list[ServedCall]] = {}

    def put(self, calls: Sequence[ServedCall]) -> None:
        loop = asyncio.get_running_loop()
        queue = self._queues.setdefault(loop, CallQueue())
        queue.put(calls)
        missing = self._endpoint.function.threads - self._workers_on(loop)
        for _ in range(min(missing, len(calls))):
            self._workers.add(loop.create_task(self._work(queue), context=contextvars.Context()))

    def drop(self, call: ServedCall) -> None:
        for queue in list(self._queues.values()):
            queue.discard(call)
        for task, batch in list(self._batches.items()):
            if call in batch and all(each.outcome is not None for each in batch):
                task.cancel()

    @property
    def running(self) -> int:
        return sum(map(len, list(self._batches.values())))

    def _workers_on(self, loop: asyncio.AbstractEventLoop) -> int:
        return sum(worker.get_loop() is loop for worker in list(self._workers))

    async def _work(self, queue: CallQueue) -> None:
        worker = asyncio.current_task()
        assert worker is not None
        try:
            while batch := self._take_batch(queue):
                await self._run_batch(batch)
        finally:
            self._workers.remove(worker)
            if not self._workers_on(worker.get_loop()):
                del self._queues[worker.get_loop()]

    async def _run_batch(self, batch: list[ServedCall]) -> None:
        task = asyncio.create_task(self._endpoint.run_async(batch), context=shared_variables(batch))
        self._batches[task] = batch
        try:
            await asyncio.wait([task])
        finally:
            del self._batches[task]
        if task.cancelled():  # by `drop`, or by the function itself
            for call in batch:
                self._endpoint.cut_short(call, asyncio.CancelledError())
