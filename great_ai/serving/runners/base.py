"""What every runner offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from great_ai.prediction.endpoint import Endpoint
from great_ai.serving.queue import CallQueue
from great_ai.serving.served_call import ServedCall


class Runner(ABC):
    """Runs one function's served calls, and has them recorded.

    Attributes:
        busy_threads: The batch that each thread is running, by the thread's number. An async
            runner has none.
    """

    is_async = True

    def __init__(self, endpoint: Endpoint, count_batch: Callable[[int], None]) -> None:
        self.busy_threads: dict[int, list[ServedCall]] = {}
        self._endpoint = endpoint
        self._count_batch = count_batch

    @abstractmethod
    def put(self, calls: Sequence[ServedCall]) -> None:
        """Take calls that the running event loop awaits."""

    @abstractmethod
    def drop(self, call: ServedCall) -> None:
        """Spend nothing more on a call that has been ended from outside."""

    @property
    def running(self) -> int:
        """How many calls do not count against `max_queued`, as they hold a thread or a batch."""
        return 0

    def can_interrupt(self, call: ServedCall) -> bool:
        return True

    def is_stuck(self, timeout_seconds: float) -> bool:
        return False

    def close(self) -> None:  # noqa: B027
        """End the runner's threads, once they have run what is queued."""

    def _take_batch(self, queue: CallQueue) -> list[ServedCall]:
        max_batch_size = self._endpoint.function.max_batch_size
        batch = queue.take(max_batch_size or 1)
        if batch and max_batch_size:
            self._count_batch(len(batch))
        return batch
