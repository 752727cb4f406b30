"""The parent process of `serve`: it holds the port and keeps the workers running."""

import errno
import multiprocessing
import os
import signal
import socket
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from great_ai.errors import GreatAIError
from great_ai.server.apps.files import locate
from great_ai.server.processes.messages import Assignment, Failed, Ready, ServeOptions
from great_ai.server.processes.reloading import Watcher
from great_ai.utilities.console import get_logger

_TICK_SECONDS = 0.2
_GRACE_SECONDS = 5
_LONGEST_BACK_OFF_SECONDS = 30


class ServeError(GreatAIError):
    """The service could not start."""


@dataclass(eq=False)
class _Child:
    process: BaseProcess
    pipe: Connection
    started: float = field(default_factory=time.time)
    is_ready: bool = False
    is_outdated: bool = False
    """It is stuck or runs old code, and serves only until its replacement is ready."""
    failure: str | None = None
    kill_at: float | None = None


class Supervisor:
    def __init__(self, options: ServeOptions, announce: Callable[[Ready, int], None]) -> None:
        self._options, self._announce = options, announce
        self._logger = get_logger("great_ai")
        self._app_path = locate(options.app)[0]
        self._children: list[_Child] = []
        self._watcher = Watcher()
        self._signals = 0
        self._reloads = 0
        self._has_started = False
        self._timeout_seconds = 0.0
        self._back_off_seconds = 0.0
        self._next_start = 0.0

    def run(self) -> None:
        with (
            _listen(self._options) as self._listener,
            tempfile.TemporaryDirectory(prefix="great-ai-") as folder,
        ):
            self._folder = Path(folder)
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, self._count_signal)
            self._watch([str(self._app_path)], time.time())
            try:
                while not self._signals:
                    self._start_missing()
                    self._tick()
                    if self._options.reloads and self._has_started:
                        self._reload_if_changed()
            finally:
                self._watcher.stop()
                self._stop()

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _watch(self, files: list[str], read_after: float) -> None:
        if self._options.reloads:
            self._watcher.watch(files, read_after)

    def _start_missing(self) -> None:
        current = [child for child in self._children if not child.is_outdated]
        if time.monotonic() < self._next_start:
            return
        context = multiprocessing.get_context("spawn")
        agreements = self._folder / f"latest-{self._reloads}.json"
        assignment = Assignment(self._options, agreements, not self._has_started)
        for _ in range(self._options.workers - len(current)):
            ours, theirs = context.Pipe()
            process = context.Process(target=_work, args=(assignment, self._listener, theirs))
            process.start()
            theirs.close()
            self._children.append(_Child(process, ours))

    def _tick(self) -> None:
        pipes = [child.pipe for child in self._children if not child.pipe.closed]
        wait([*pipes, *(child.process.sentinel for child in self._children)], _TICK_SECONDS)
        for child in list(self._children):
            has_ended = not child.process.is_alive()
            try:
                while not child.pipe.closed and child.pipe.poll():
                    self._handle_report(child, child.pipe.recv())
            except (EOFError, OSError):
                child.pipe.close()
            if has_ended:
                self._reap(child)
            elif child.kill_at is not None and time.monotonic() > child.kill_at:
                child.process.kill()

    def _handle_report(self, child: _Child, report: object) -> None:
        if isinstance(report, Ready | Failed):
            self._watch(report.files, child.started)
        if isinstance(report, Failed):
            child.failure = report.message
        elif isinstance(report, Ready):
            self._handle_ready(child, report)
        elif not child.is_outdated:
            self._logger.error("Worker %s is past the time limit. Replacing it.", child.process.pid)
            child.is_outdated = True

    def _handle_ready(self, child: _Child, ready: Ready) -> None:
        child.is_ready = True
        self._timeout_seconds = ready.timeout_seconds
        self._back_off_seconds = 0
        self._watcher.any_file_in = None
        if all(each.is_ready for each in self._children if not each.is_outdated):
            if self._has_started:
                self._logger.info("Serving %s.", ready.title)
            else:
                self._has_started = True
                self._announce(ready, self._listener.getsockname()[1])
            for each in self._children:
                if each.is_outdated:
                    self._retire(each)

    def _retire(self, child: _Child) -> None:
        """Let it finish what it is doing, for as long as a prediction may take."""
        child.is_outdated = True
        child.pipe.close()
        if child.kill_at is None:
            child.kill_at = time.monotonic() + self._timeout_seconds + _GRACE_SECONDS

    def _reap(self, child: _Child) -> None:
        from prometheus_client.multiprocess import mark_process_dead

        self._children.remove(child)
        child.pipe.close()
        mark_process_dead(child.process.pid, str(self._folder))  # type: ignore[no-untyped-call]
        if child.is_outdated or self._signals:
            return
        ending = f"Worker {child.process.pid} ended with status {child.process.exitcode}."
        if child.is_ready:
            self._logger.error("%s Replacing it.", ending)
        elif not self._has_started:
            raise ServeError(child.failure or f"{ending} It had not become ready.")
        elif self._options.reloads and any(each.is_ready for each in self._children):
            self._logger.error("%s The previous code stays in service.", child.failure or ending)
            self._next_start = float("inf")
            # The remedy may be a file that does not exist yet.
            self._watcher.any_file_in = self._app_path.parent
        else:
            self._back_off_seconds = min(self._back_off_seconds * 2 + 1, _LONGEST_BACK_OFF_SECONDS)
            self._next_start = time.monotonic() + self._back_off_seconds
            self._logger.error("%s Trying again shortly.", child.failure or ending)

    def _reload_if_changed(self) -> None:
        if changed := self._watcher.changed():
            self._logger.info("%s changed. Reloading.", changed[0])
            self._reloads += 1
            self._next_start = 0
            for child in self._children:
                child.is_outdated = True
                if not child.is_ready:
                    self._retire(child)

    def _stop(self) -> None:
        self._listener.close()
        for child in self._children:
            self._retire(child)
        while self._children:
            if self._signals > 1:
                for child in self._children:
                    child.process.kill()
            self._tick()


def _work(assignment: Assignment, listener: socket.socket, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all; the supervisor acts on it
    from great_ai.server.processes.worker import Worker

    Worker(assignment, listener, pipe).run()


def _listen(options: ServeOptions) -> socket.socket:
    host = options.host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, options.port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            reason = "it is already in use. Stop what holds it, or choose another with --port"
        else:
            reason = f"{error.strerror}. Check --host and --port"
        raise ServeError(f"Cannot listen on port {options.port} of {host}: {reason}.") from None
