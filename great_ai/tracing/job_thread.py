"""A background thread for jobs that must not overlap."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import Empty, SimpleQueue

_IDLE_SECONDS = 30


class JobThread:
    """Runs jobs in turn. Unlike an executor's, its thread never delays the process's exit."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._is_running = False

    def submit(self, job: Callable[[], None]) -> None:
        """Queue a job that does not raise."""
        with self._lock:
            if not self._is_running:
                threading.Thread(target=self._work, name=self._name, daemon=True).start()
                self._is_running = True
            self._jobs.put(job)

    def run(self, job: Callable[[], None], timeout: float | None = None) -> None:
        """Wait for a job. After a `TimeoutError` it runs on, unless it had not begun."""
        done: Future[None] = Future()
        self.submit(partial(_settle, job, done))
        try:
            done.result(timeout)
        finally:
            done.cancel()

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=_IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self._jobs.empty():
                        self._is_running = False
                        return
            else:
                job()


def _settle(job: Callable[[], None], done: "Future[None]") -> None:
    if done.set_running_or_notify_cancel():
        try:
            job()
        except Exception as error:
            done.set_exception(error)
        else:
            done.set_result(None)
