"""Where a served call runs. A batch is whatever queued while the function was busy."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from queue import SimpleQueue
from time import perf_counter

from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.endpoint import Continuation, Endpoint
from great_ai.serving.queue import CallQueue, shared_variables


class Runner:
    """Runs each call of an async function at once, in its caller's own task."""

    def __init__(self, endpoint: Endpoint, count_batch: Callable[[int], None]) -> None:
        self.endpoint = endpoint
        self._count_batch = count_batch
        self.busy_threads: dict[int, list[Call]] = {}
        """What each is running, by the thread's number."""

    def run(self, calls: Sequence[Call]) -> Awaitable[None]:
        return self.endpoint.run_async(calls)

    def discard(self, call: Call) -> None:
        """Let go of a call that ended before its turn."""

    def close(self) -> None:
        """End the runner's threads."""

    @property
    def running(self) -> int:
        """How many calls have left the queue for the function."""
        return 0

    def is_stuck(self, timeout_seconds: float) -> bool:
        return False

    def can_interrupt(self, call: Call) -> bool:
        return True

    def _take_batch(self, queue: CallQueue) -> list[Call]:
        max_batch_size = self.endpoint.function.max_batch_size
        batch = queue.take(max_batch_size or 1)
        if batch and max_batch_size:
            self._count_batch(len(batch))
        return batch


class ThreadRunner(Runner):
    """Runs a sync function on threads of its own, so that the event loop stays free."""

    def __init__(self, endpoint: Endpoint, count_batch: Callable[[int], None]) -> None:
        super().__init__(endpoint, count_batch)
        self._queue = CallQueue()
        self._wake_ups: SimpleQueue[bool] = SimpleQueue()
        self._threads = endpoint.function.threads
        for number in range(self._threads):
            name = f"great-ai-{endpoint.function.name}-{number}"
            threading.Thread(target=self._work, args=(number,), name=name, daemon=True).start()

    def run(self, calls: Sequence[Call]) -> Awaitable[None]:
        [call] = calls
        self._queue.put(call)
        self._wake_ups.put(True)
        assert call.receipt is not None
        return call.receipt

    def discard(self, call: Call) -> None:
        self._queue.discard(call)

    def close(self) -> None:
        for _ in range(self._threads):
            self._wake_ups.put(False)

    @property
    def running(self) -> int:
        return sum(map(len, list(self.busy_threads.values())))

    def is_stuck(self, timeout_seconds: float) -> bool:
        if len(self.busy_threads) < self._threads:
            return False
        limit = perf_counter() - timeout_seconds
        starts = [batch[0].started_at for batch in list(self.busy_threads.values())]
        return sum(start is not None and start < limit for start in starts) == self._threads

    def can_interrupt(self, call: Call) -> bool:
        return call.started_at is None

    def _work(self, number: int) -> None:
        while self._wake_ups.get():
            if not self._queue.is_empty():
                self._run_batch(number)

    def _run_batch(self, number: int) -> None:
        if not (batch := self._take_batch(self._queue)):
            return
        self.busy_threads[number] = batch
        defer = partial(_continue_on_callers_loop, batch[0])
        try:
            shared_variables(batch).run(self.endpoint.run, batch, defer, self._queue.is_empty)
        except BaseException as error:  # the thread must outlive whatever a result does to it
            self.endpoint.finish((call, Outcome(error=error)) for call in batch)
        del self.busy_threads[number]


class AsyncBatchRunner(Runner):
    """Runs an async function on one batch at a time, or on `threads` of them."""

    def __init__(self, endpoint: Endpoint, count_batch: Callable[[int], None]) -> None:
        super().__init__(endpoint, count_batch)
        # A call runs on its caller's loop, so each loop that is in use has a queue.
        self._queues: dict[asyncio.AbstractEventLoop, CallQueue] = {}
        self._workers: dict[asyncio.Task[None], int] = {}
        """The size of the batch that each task is running."""

    def run(self, calls: Sequence[Call]) -> Awaitable[None]:
        [call] = calls
        loop = asyncio.get_running_loop()
        queue = self._queues.setdefault(loop, CallQueue())
        queue.put(call)
        if self._workers_on(loop) < self.endpoint.function.threads:
            worker = loop.create_task(self._work(queue), context=contextvars.Context())
            self._workers[worker] = 0
        assert call.receipt is not None
        return call.receipt

    def discard(self, call: Call) -> None:
        for queue in list(self._queues.values()):
            queue.discard(call)

    @property
    def running(self) -> int:
        return sum(list(self._workers.values()))

    def _workers_on(self, loop: asyncio.AbstractEventLoop) -> int:
        return sum(worker.get_loop() is loop for worker in list(self._workers))

    async def _work(self, queue: CallQueue) -> None:
        worker = asyncio.current_task()
        assert worker is not None
        try:
            while batch := self._take_batch(queue):
                self._workers[worker] = len(batch)
                await self._run_batch(batch)
        finally:
            del self._workers[worker]
            if not self._workers_on(worker.get_loop()):
                del self._queues[worker.get_loop()]

    async def _run_batch(self, batch: list[Call]) -> None:
        task = asyncio.create_task(self.endpoint.run_async(batch), context=shared_variables(batch))
        awaited = {call.receipt for call in batch if call.receipt is not None}

        def cancel_if_nobody_waits(receipt: "asyncio.Future[None]") -> None:
            awaited.discard(receipt)
            if not awaited:
                task.cancel()

        for receipt in awaited:
            receipt.add_done_callback(cancel_if_nobody_waits)
        await asyncio.wait([task])


def runner_for(endpoint: Endpoint, count_batch: Callable[[int], None]) -> Runner:
    if not endpoint.function.is_async:
        return ThreadRunner(endpoint, count_batch)
    if endpoint.function.max_batch_size:
        return AsyncBatchRunner(endpoint, count_batch)
    return Runner(endpoint, count_batch)


def _continue_on_callers_loop(call: Call, rest: Continuation) -> None:
    assert call.receipt is not None
    asyncio.run_coroutine_threadsafe(rest, call.receipt.get_loop())
