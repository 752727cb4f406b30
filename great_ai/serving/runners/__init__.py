"""Where a served call runs: on a thread, in a task of its own, or in a batch's task."""

from collections.abc import Callable

from great_ai.prediction.endpoint import Endpoint
from great_ai.serving.runners.async_batches import AsyncBatchRunner
from great_ai.serving.runners.base import Runner
from great_ai.serving.runners.tasks import TaskRunner
from great_ai.serving.runners.threads import ThreadRunner

__all__ = ["Runner", "runner_for"]


def runner_for(endpoint: Endpoint, count_batch: Callable[[int], None]) -> Runner:
    if not endpoint.function.is_async:
        return ThreadRunner(endpoint, count_batch)
    if endpoint.function.max_batch_size:
        return AsyncBatchRunner(endpoint, count_batch)
    return TaskRunner(endpoint, count_batch)
