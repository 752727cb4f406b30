"""Where served calls run. A batch is whatever queued while the function was busy."""

import asyncio
import contextvars
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from queue import SimpleQueue
from typing import NamedTuple

from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.predictor import Predictor


class _Job(NamedTuple):
    call: Call
    outcome: "asyncio.Future[Outcome]"


class Runner:
    """Runs each call of an async function at once, in its request's own task."""

    def __init__(
        self, predictor: Predictor, on_batch: Callable[[int], None], timeout: Callable[[], float]
    ) -> None:
        self._executor = predictor.executor
        self._lanes, self._batch_size = predictor.threads, predictor.max_batch_size or 1
        self._on_batch = on_batch if predictor.max_batch_size else lambda size: None
        self._timeout = timeout
        self._queue: deque[_Job] = deque()

    @property
    def running(self) -> int:
        """How many calls have left the queue for the function."""
        return 0

    @property
    def is_stuck(self) -> bool:
        return False

    def run(self, call: Call) -> Awaitable[Outcome]:
        return self._executor.run_one(call)

    def _enqueue(self, call: Call) -> "asyncio.Future[Outcome]":
        job = _Job(call, asyncio.get_running_loop().create_future())
        self._queue.append(job)
        return job.outcome

    def _take_batch(self) -> list[_Job]:
        """The oldest calls that are still awaited and that use the same model versions."""
        batch: list[_Job] = []
        while self._queue and len(batch) < self._batch_size:
            if batch and self._queue[0].call.context is not batch[0].call.context:
                break
            if not (job := self._queue.popleft()).outcome.done():
                batch.append(job)
        if batch:
            self._on_batch(len(batch))
        return batch


class ThreadRunner(Runner):
    """Runs a sync function on threads of its own, so that the event loop stays free."""

    def __init__(
        self, predictor: Predictor, on_batch: Callable[[int], None], timeout: Callable[[], float]
    ) -> None:
        super().__init__(predictor, on_batch, timeout)
        self._wake_ups: SimpleQueue[None] = SimpleQueue()
        self._lock = threading.Lock()
        self._finished: dict[asyncio.AbstractEventLoop, list[tuple[_Job, Outcome]]] = {}
        self._busy: dict[int, tuple[float, int]] = {}
        self._has_started = False

    @property
    def running(self) -> int:
        return sum(size for _, size in list(self._busy.values()))

    @property
    def is_stuck(self) -> bool:
        if len(self._busy) < self._lanes:
            return False
        overdue = time.monotonic() - self._timeout()
        return sum(began < overdue for began, _ in list(self._busy.values())) == self._lanes

    def run(self, call: Call) -> Awaitable[Outcome]:
        if not self._has_started:
            self._has_started = True
            for lane in range(self._lanes):
                name = f"great-ai-function-{lane}"
                threading.Thread(target=self._work, args=(lane,), name=name, daemon=True).start()
        outcome = self._enqueue(call)
        self._wake_ups.put(None)
        return outcome

    def _work(self, lane: int) -> None:
        while True:
            self._wake_ups.get()
            if self._queue:
                self._run_batch(lane)

    def _run_batch(self, lane: int) -> None:
        with self._lock:
            batch = self._take_batch()
        if not batch:
            return
        self._busy[lane] = time.monotonic(), len(batch)
        try:
            outcomes = self._executor.run([job.call for job in batch])
        except BaseException as error:  # the thread must outlive whatever a result does to us
            outcomes = [Outcome(error=error)] * len(batch)
        del self._busy[lane]
        for job, outcome in zip(batch, outcomes, strict=True):
            self._hand_back(job, outcome)

    def _hand_back(self, job: _Job, outcome: Outcome) -> None:
        """Wakes the job's loop only if it is not about to collect other outcomes anyway."""
        loop = job.outcome.get_loop()
        with self._lock:
            finished = self._finished.setdefault(loop, [])
            finished.append((job, outcome))
            if len(finished) == 1:
                try:
                    loop.call_soon_threadsafe(self._collect, loop)
                except RuntimeError:  # the loop has closed, so nobody waits
                    del self._finished[loop]

    def _collect(self, loop: asyncio.AbstractEventLoop) -> None:
        with self._lock:
            finished = self._finished.pop(loop)
        _deliver(finished)


class AsyncBatchRunner(Runner):
    """Runs an async function on one batch at a time, or on `threads` of them."""

    def __init__(
        self, predictor: Predictor, on_batch: Callable[[int], None], timeout: Callable[[], float]
    ) -> None:
        super().__init__(predictor, on_batch, timeout)
        self._tasks: dict[asyncio.Task[None], int] = {}

    @property
    def running(self) -> int:
        return sum(list(self._tasks.values()))

    def run(self, call: Call) -> Awaitable[Outcome]:
        outcome = self._enqueue(call)
        if len(self._tasks) < self._lanes:
            self._tasks[asyncio.create_task(self._work(), context=contextvars.Context())] = 0
        return outcome

    async def _work(self) -> None:
        task = asyncio.current_task()
        assert task is not None
        try:
            while batch := self._take_batch():
                self._tasks[task] = len(batch)
                try:
                    async with asyncio.timeout(self._timeout()):
                        outcomes = await self._executor.run_async([job.call for job in batch])
                except TimeoutError:  # each of its requests is being answered with 504
                    continue
                except Exception as error:
                    outcomes = [Outcome(error=error)] * len(batch)
                _deliver(zip(batch, outcomes, strict=True))
        finally:
            del self._tasks[task]


def runner_for(
    predictor: Predictor, on_batch: Callable[[int], None], timeout: Callable[[], float]
) -> Runner:
    if not predictor.is_async:
        return ThreadRunner(predictor, on_batch, timeout)
    return (AsyncBatchRunner if predictor.max_batch_size else Runner)(predictor, on_batch, timeout)


def _deliver(finished: Iterable[tuple[_Job, Outcome]]) -> None:
    for job, outcome in finished:
        if not job.outcome.done():
            job.outcome.set_result(outcome)
