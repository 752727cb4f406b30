"""One serving process."""

import gc
import os
import pickle
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection

from great_ai import runtime
from great_ai.errors import GreatAIError
from great_ai.models.agreement import resolve_as_agreed
from great_ai.models.live import RESOLVER
from great_ai.server.apps import files
from great_ai.server.apps.finding import load_service
from great_ai.server.http.access import Access
from great_ai.server.http.application import Application, HttpOptions
from great_ai.server.processes.http_server import Server
from great_ai.server.processes.messages import Assignment, Failed, Ready, Stuck
from great_ai.server.processes.summary import summarise
from great_ai.serving.deployment import Deployment
from great_ai.utilities import inheritance

_LOOK_SECONDS = 0.25


class Worker:
    """Serves until it gets SIGTERM, or until the supervisor closes the pipe or dies."""

    def __init__(self, assignment: Assignment, listener: socket.socket, pipe: Connection) -> None:
        self._assignment = assignment
        self._listener = listener
        self._pipe = pipe
        self._deployment: Deployment | None = None
        self._server: Server | None = None

    def run(self) -> None:
        options = self._assignment.options
        threading.Thread(target=self._watch, daemon=True).start()
        # The app makes the runtime when it is imported, and may ask for a model right then.
        resolver = partial(resolve_as_agreed, self._assignment.agreements)
        inheritance.received[RESOLVER] = pickle.dumps(resolver)
        if options.reloads:
            sys.dont_write_bytecode = True

        with self._reporting_failure():
            name, functions = load_service(options.app)
            deployment = Deployment(name, functions, runtime.current)
            access = Access.from_environment(checks_host=not options.no_auth)
            http_options = HttpOptions(
                access=access,
                root_path=options.root_path,
                logs_access=options.logs_access,
                lingers=True,
            )
            application = Application(deployment, http_options)

        has_models = any(map(deployment.model_requests, functions))
        if self._assignment.answers_while_loading and has_models:
            threading.Thread(target=self._get_ready, args=(deployment, access), daemon=True).start()
        else:
            self._get_ready(deployment, access)
        self._deployment = deployment
        self._server = Server(application, options.keep_alive_seconds)
        self._server.run(sockets=[self._listener])

    def _get_ready(self, deployment: Deployment, access: Access) -> None:
        with self._reporting_failure():
            for dispatcher in deployment.dispatchers:
                dispatcher.all_models.load()
                # The validator is built on first use, which should not be the first request.
                dispatcher.function.signature.converter  # noqa: B018
            ready = summarise(deployment, access)
        gc.freeze()  # or each full collection would walk every library and model again
        gc.set_threshold(5000)  # above what the requests in flight allocate between them
        self._send(ready)

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            is_explained = isinstance(error, GreatAIError | FileNotFoundError)
            message = str(error) if is_explained else files.explain(error)
            blamed = [file for file, _ in files.places_of(error.__cause__ or error)]
            self._send(Failed(message, [*files.users_files(), *blamed]))
            _exit_now(1)

    def _watch(self) -> None:
        """Tell the supervisor when a function is stuck, and stop when it closes the pipe."""
        has_told = False
        with suppress(OSError):
            while not self._pipe.poll(_LOOK_SECONDS):
                if not has_told and self._deployment and self._deployment.is_stuck:
                    has_told = True
                    self._send(Stuck())
        if self._server is None:
            _exit_now(0)
        else:
            self._server.stop()

    def _send(self, report: Ready | Failed | Stuck) -> None:
        with suppress(OSError):
            self._pipe.send(report)


def _exit_now(status: int) -> None:
    sys.stdout.flush()
    os._exit(status)
