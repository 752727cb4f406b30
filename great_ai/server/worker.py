"""One serving process."""

import asyncio
import gc
import json
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection as Pipe
from pathlib import Path

import uvicorn
from filelock import FileLock

from great_ai import settings
from great_ai.errors import GreatAIError
from great_ai.large_file.names import LATEST
from great_ai.models.live import live_models
from great_ai.prediction.deployment import Deployment
from great_ai.server import app_file
from great_ai.server.access import Access
from great_ai.server.application import Application
from great_ai.server.connections import Connection
from great_ai.server.protocol import Assignment, Failed, Ready, Stuck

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
        self._serving: tuple[_Server, Application] | None = None

    def run(self) -> None:
        options = self._assignment.options
        threading.Thread(target=self._watch, daemon=True).start()
        live_models.resolver = partial(_resolve_as_agreed, self._assignment.agreements)
        sys.dont_write_bytecode = sys.dont_write_bytecode or options.reloads
        with self._reporting_failure():
            predictor = app_file.load_app(options.app)
            access = Access.from_environment(checks_host=not options.no_auth)
            application = Application(predictor, settings.current, access, options.root_path)
        deployment = Deployment(predictor, settings.current)
        config = uvicorn.Config(
            application,
            interface="asgi3",
            http=partial(Connection, application),  # type: ignore[arg-type]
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
        self._serving = _Server(config), application
        self._serving[0].run(sockets=[self._listener])

    def _get_ready(self, deployment: Deployment, access: Access) -> None:
        with self._reporting_failure():
            deployment.load_models()
            deployment.predictor.signature.converter  # noqa: B018  # built before the first request
            ready = _describe(deployment, access)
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
            self._send(Failed(message, [*_users_files(), *blamed]))
            _exit_now(1)

    def _watch(self) -> None:
        has_told = False
        with suppress(OSError):
            while not self._pipe.poll(_LOOK_SECONDS):
                if not has_told and self._serving and self._serving[1].is_stuck:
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


def _resolve_as_agreed(agreements: Path, key: str, version: int | str) -> int:
    repository = settings.current().repository
    if version != LATEST:
        return repository.resolve(key, version)
    with FileLock(agreements.with_suffix(".lock")):
        agreed: dict[str, int] = json.loads(agreements.read_text()) if agreements.exists() else {}
        if key not in agreed:
            agreed[key] = repository.resolve(key, version)
            agreements.write_text(json.dumps(agreed))
        return agreed[key]


def _users_files() -> list[str]:
    files = (
        getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())
    )
    return [file for file in files if isinstance(file, str) and app_file.is_users_file(file)]


def _describe(deployment: Deployment, access: Access) -> Ready:
    configured = deployment.settings
    routes, driver = configured.route_config, configured.driver
    paths = {
        "Predict": routes.prediction_endpoint_enabled and "/predict",
        "Docs": routes.docs_endpoints_enabled and "/docs",
        "Dashboard": routes.dashboard_enabled and "/dashboard",
    }
    files = configured.large_file_choice.backend.__name__
    advice = {
        f"{type(driver).__name__} is not made for a service's load. "
        "See `great-ai migrate`.": not driver.is_production_ready,
        "Traces, monitoring and the dashboard are closed until GREAT_AI_ADMIN_KEY is set.": (
            access.has_key and not access.admin_key
        ),
        "Tracebacks are logged in production, and may quote users' data.": (
            configured.is_production and configured.should_log_exception_stack
        ),
    }
    return Ready(
        title=f"{deployment.name} {deployment.version} ({configured.environment})",
        paths={label: path for label, path in paths.items() if path},
        facts={
            "Traces": f"{type(driver).__name__}, {configured.traces.location}",
            "Models": f"{files}, {configured.repository.location}",
        },
        advice=[text for text, applies in advice.items() if applies and configured.shows_advice],
        files=_users_files(),
        timeout_seconds=configured.limits.timeout_seconds,
    )
