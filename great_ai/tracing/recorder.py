"""Gets each prediction's trace onto a disk before its answer leaves, whatever the store does."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import NamedTuple

from great_ai.errors import StorageError
from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import Record
from great_ai.tracing.spool import Spool

logger = logging.getLogger("great_ai")

_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.5
_IDLE_SECONDS = 30


class StorageStatus(NamedTuple):
    is_degraded: bool
    waiting: int
    lost: int


class _Lane:
    """A thread that runs jobs in turn. It starts on demand and never delays the process's exit."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._lock = threading.Lock()
        self._is_running = False

    def submit(self, job: Callable[[], None]) -> None:
        with self._lock:
            self._jobs.put(job)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._work, name=self._name, daemon=True).start()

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


class Recorder:
    """Stores traces, or spools them while the store is slow or down. It never raises."""

    def __init__(self, collection: Collection, spool: Spool) -> None:
        self._collection, self._spool = collection, spool
        self._start()

    def _start(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._waiting: list[tuple[Record, asyncio.Future[None]]] = []
        self._writer = _Lane("great-ai-writer")
        self._courier = _Lane("great-ai-courier")
        self._is_degraded = False
        self._is_draining = False
        self._is_losing = False
        self._lost = 0
        self.status()

    def store(self, records: Sequence[Record]) -> None:
        if self._pid != os.getpid():  # a forked child has none of its parent's threads
            self._start()
        if not self._is_degraded:
            try:
                self._insert(records)
            except Exception as error:
                self._is_degraded = True
                logger.error("Traces will wait on disk. %s", _reason(error))
            else:
                self._is_losing = False
                return
        try:
            self._spool.add(records)
            self._is_losing = False
        except StorageError as error:
            self._lost += len(records)
            if not self._is_losing:
                logger.error("Traces are being lost. %s", error)
            self._is_losing = True
        self._drain_soon()

    def store_soon(self, record: Record) -> "asyncio.Future[None]":
        """Store a trace off the event loop, in one transaction with all others that wait."""
        if self._pid != os.getpid():
            self._start()
        stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        with self._lock:
            self._waiting.append((record, stored))
            if len(self._waiting) == 1:
                self._writer.submit(self._store_waiting)
        return stored

    def status(self) -> StorageStatus:
        """How storing goes. It also takes up traces that an earlier process left waiting."""
        try:
            waiting = len(self._spool)
        except StorageError:
            return StorageStatus(True, 0, self._lost)
        if waiting:
            self._drain_soon()
        return StorageStatus(self._is_degraded or waiting > 0, waiting, self._lost)

    def forget(self, trace_ids: Sequence[str]) -> None:
        """Delete traces, also those that have not arrived yet."""
        self._spool.discard(trace_ids)
        self._collection.remove(trace_ids)

    def _store_waiting(self) -> None:
        with self._lock:
            batch, self._waiting = self._waiting, []
        self.store([record for record, _ in batch])
        by_loop: dict[asyncio.AbstractEventLoop, list[asyncio.Future[None]]] = {}
        for _, stored in batch:
            by_loop.setdefault(stored.get_loop(), []).append(stored)
        for loop, futures in by_loop.items():
            with suppress(RuntimeError):  # the loop has closed, so nobody waits
                loop.call_soon_threadsafe(_release, futures)

    def _insert(self, records: Sequence[Record]) -> None:
        if self._collection.writes_promptly:
            self._collection.insert(records)
        else:
            self._by_courier(records).result(_PATIENCE_SECONDS)

    def _by_courier(self, records: Sequence[Record]) -> "Future[None]":
        # One thread makes every slow write, so a late one and its redelivery cannot race.
        done: Future[None] = Future()
        self._courier.submit(partial(self._carry, records, done))
        return done

    def _carry(self, records: Sequence[Record], done: "Future[None]") -> None:
        try:
            self._collection.insert(records)
        except Exception as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    def _drain_soon(self) -> None:
        with self._lock:
            if not self._is_draining:
                self._is_draining = True
                threading.Thread(target=self._drain, name="great-ai-spool", daemon=True).start()

    def _drain(self) -> None:
        while True:
            try:
                if self._spool.deliver_oldest(self._redeliver):
                    continue
                with self._lock:
                    if not len(self._spool):
                        self._is_degraded = self._is_draining = False
                        return
            except Exception as error:
                logger.debug("Traces still wait. %s", _reason(error))
                if self._is_losing:  # with no spool either, only a direct write can succeed
                    self._is_degraded = False
                time.sleep(_RETRY_SECONDS)

    def _redeliver(self, records: Sequence[Record]) -> None:
        began = time.monotonic()
        self._by_courier(records).result()
        if self._is_degraded and time.monotonic() - began < _PATIENCE_SECONDS:
            self._is_degraded = False
            logger.info("The trace store answers again.")


def _release(futures: Sequence["asyncio.Future[None]"]) -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)


def _reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"The trace store took over {_PATIENCE_SECONDS:g} s."
    # The text of an error from a user's own driver may hold its credentials.
    is_ours = isinstance(error, StorageError)
    return str(error) if is_ours else f"The trace store raised {type(error).__name__}."
