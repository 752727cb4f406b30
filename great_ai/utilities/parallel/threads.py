"""Worker threads."""

import threading
from collections.abc import Callable, Iterator
from contextvars import copy_context
from queue import SimpleQueue
from time import monotonic
from typing import Any

from .failures import Failure
from .messages import Chunk, Options, Reply
from .runner import Runner
from .workers import WorkerLostError, Workers, drain

_EXIT_GRACE_SECONDS = 1
_THREAD_ENDED = (
    "Its worker thread could not go on. If it ran out of open files, lower concurrency=: "
    "each thread has an event loop, which runs up to max_in_flight= items at once."
)

_Replies = SimpleQueue[tuple[int, Reply | Failure]]


class Threads(Workers):
    def __init__(self, count: int, func: Callable[[Any], Any], options: Options) -> None:
        super().__init__(count)
        self._func = func
        self._options = options
        self._threads: dict[int, _Thread] = {}
        self._replies: _Replies = SimpleQueue()

    def submit(self, chunks: dict[int, Chunk]) -> None:
        for worker, chunk in chunks.items():
            if worker not in self._threads:
                runner = Runner(self._func, self._options)
                self._threads[worker] = _Thread(worker, runner, self._replies)
                self._threads[worker].start()
            self._threads[worker].inbox.put(chunk)

    def receive(self, timeout: float) -> Iterator[tuple[int, Reply]]:
        for worker, reply in drain(self._replies, timeout):
            if isinstance(reply, Failure):
                raise WorkerLostError(worker, reply)
            yield worker, reply

    def close(self, *, finished: bool) -> None:
        for thread in self._threads.values():
            thread.runner.stopped = True
            thread.inbox.put(None)
        # A thread cannot be killed. One that is inside a long call ends when the call does.
        deadline = monotonic() + _EXIT_GRACE_SECONDS
        for thread in self._threads.values():
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join(max(0, deadline - monotonic()))


class _Thread(threading.Thread):
    def __init__(self, worker: int, runner: Runner, replies: _Replies) -> None:
        super().__init__(name=f"great-ai-map-{worker}", daemon=True)
        self.runner = runner
        self.inbox: SimpleQueue[Chunk | None] = SimpleQueue()
        self._send: Callable[[Reply | Failure], None] = lambda reply: replies.put((worker, reply))
        self._callers_context = copy_context()

    def run(self) -> None:
        try:
            self._callers_context.run(self.runner.serve, self._chunks(), self._send)
        except BaseException as error:
            self._send(Failure(error, _THREAD_ENDED))

    def _chunks(self) -> Iterator[Chunk]:
        while (chunk := self.inbox.get()) and not self.runner.stopped:
            yield chunk
