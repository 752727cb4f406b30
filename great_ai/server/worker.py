"""One serving process."""

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection as Pipe

import uvicorn

from great_ai import settings
from great_ai.errors import GreatAIError
from great_ai.models.agreement import resolve_as_agreed
from great_ai.models.live import live_models
from great_ai.prediction.deployment import Deployment
from great_ai.server import app_file
from great_ai.server.access import Access
from great_ai.server.application import Application, predict_route_of
from great_ai.server.connections import Connection
from great_ai.server.predicting import PredictRoute
from great_ai.server.protocol import Assignment, Failed, Ready, Stuck
from great_ai.server.summary import summarise

_LOOK_SECONDS = 0.25
_FIRST_REQUEST_SECONDS = 0.5


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "should_exit", True))
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn would take a connection that it has only just accepted for an idle one.
        for server in self.servers:
            server.close()
        await asyncio.sleep(_FIRST_REQUEST_SECONDS)
        await super().shutdown(sockets)


class Worker:
    """Serves until it gets SIGTERM, or until the supervisor closes the pipe or dies."""

    def __init__(self, assignment: Assignment, listener: socket.socket, pipe: Pipe) -> None:
        self._assignment, self._listener, self._pipe = assignment, listener, pipe
        self._serving: tuple[_Server, PredictRoute] | None = None

    def run(self) -> None:
        options = self._assignment.options
        threading.Thread(target=self._watch, daemon=True).start()
        live_models.resolver = self._resolve_as_agreed
        sys.dont_write_bytecode = sys.dont_write_bytecode or options.reloads
        with self._reporting_failure():
            predictor = app_file.load_app(options.app)
            deployment = Deployment(predictor, settings.current)
            access = Access.from_environment(checks_host=not options.no_auth)
            application = Application(deployment, access, options.root_path)
        route = predict_route_of(application)
        config = uvicorn.Config(
            application,
            interface="asgi3",
            http=partial(Connection, route),  # type: ignore[arg-type]
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=options.keep_alive_seconds,
        )
        if self._assignment.answers_while_loading and predictor.model_requests:
            threading.Thread(target=self._get_ready, args=(deployment, access), daemon=True).start()
        else:
            self._get_ready(deployment, access)
        self._serving = _Server(config), route
        self._serving[0].run(sockets=[self._listener])

    def _resolve_as_agreed(self, key: str, version: int | str) -> int:
        repository = settings.current().repository  # the app has configured it by now
        return resolve_as_agreed(self._assignment.agreements, repository, key, version)

    def _get_ready(self, deployment: Deployment, access: Access) -> None:
        with self._reporting_failure():
            deployment.load_models()
            deployment.predictor.signature.converter  # noqa: B018  # built before the first request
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
            message = str(error) if is_explained else app_file.explain(error)
            blamed = [file for file, _ in app_file.places_of(error.__cause__ or error)]
            self._send(Failed(message, [*app_file.users_files(), *blamed]))
            _exit_now(1)

    def _watch(self) -> None:
        has_told = False
        with suppress(OSError):
            while not self._pipe.poll(_LOOK_SECONDS):
                if not has_told and self._serving and self._serving[1].runner.is_stuck:
                    has_told = True
                    self._send(Stuck())
        if self._serving is None:
            _exit_now(0)
        else:
            self._serving[0].should_exit = True

    def _send(self, report: Ready | Failed | Stuck) -> None:
        with suppress(OSError):
            self._pipe.send(report)


def _exit_now(status: int) -> None:
    sys.stdout.flush()
    os._exit(status)
