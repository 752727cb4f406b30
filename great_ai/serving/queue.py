"""The calls that wait for one function."""

import contextvars
import threading
from collections import OrderedDict
from collections.abc import Sequence
from time import perf_counter

from great_ai.prediction.call import Call

_UNSET = object()


class CallQueue:
    """First in, first out, and safe for threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: OrderedDict[Call, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self._calls)

    def is_empty(self) -> bool:
        return not self._calls

    def put(self, call: Call) -> None:
        call.variables = contextvars.copy_context()
        call.queued_at = perf_counter()
        with self._lock:
            self._calls[call] = None

    def discard(self, call: Call) -> None:
        with self._lock:
            self._calls.pop(call, None)

    def take(self, most: int) -> list[Call]:
        """The oldest calls that have not ended, as long as they use the same model versions."""
        batch: list[Call] = []
        now = perf_counter()
        with self._lock:
            while self._calls and len(batch) < most:
                call = next(iter(self._calls))
                if batch and call.context is not batch[0].context:
                    break
                del self._calls[call]
                if call.outcome is None:
                    call.started_at = now
                    batch.append(call)
        return batch


def shared_variables(calls: Sequence[Call]) -> contextvars.Context:
    """The context variables on which all of a batch's callers agree.

    One caller's value, such as its tenant, must never be used for another's item.
    """
    if len(calls) == 1 and calls[0].variables is not None:
        return calls[0].variables
    first, *others = (call.variables or contextvars.Context() for call in calls)
    shared = contextvars.Context()
    for variable, value in first.items():
        if all(_is_same(other.get(variable, _UNSET), value) for other in others):
            shared.run(variable.set, value)
    return shared


def _is_same(one: object, other: object) -> bool:
    # Only plain values are compared, because another object's `==` may do anything.
    return one is other or (type(one) is type(other) and type(one) in (str, int) and one == other)
