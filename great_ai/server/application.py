"""The ASGI entry. It applies keys and limits once, then answers or hands over to Flask."""

import asyncio
from collections.abc import Mapping
from typing import Any

from a2wsgi import WSGIMiddleware
from pydantic_core import to_json

from great_ai.prediction.deployment import Deployment
from great_ai.server.access import PROBES, Access
from great_ai.server.api import create_api
from great_ai.server.bodies import read_body
from great_ai.server.metrics import Metrics
from great_ai.server.predicting import PredictRoute
from great_ai.server.replies import RETRY_SOON, HttpError, Message, Receive, Reply, Send
from great_ai.server.upkeep import Upkeep

_ALIAS_SECONDS = 2
_GAUGE_SECONDS = 1


class Application:
    """One wrapped function's service. Mount it in another app, or give it to an ASGI server."""

    def __init__(
        self, deployment: Deployment, access: Access | None = None, root_path: str = ""
    ) -> None:
        self._deployment, self._root_path = deployment, root_path
        self._access = access or Access.from_environment()
        self._metrics = Metrics()
        self._predict = PredictRoute(deployment, self._access, self._metrics)
        api = create_api(deployment, self._metrics, self._refresh_gauges)
        self._flask: Any = WSGIMiddleware(api)  # type: ignore[arg-type]
        self._upkeep = Upkeep(
            {deployment.tend_models: _ALIAS_SECONDS, self._refresh_gauges: _GAUGE_SECONDS}
        )

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        self._upkeep.start()
        if scope["type"] == "lifespan":
            await self._live(receive, send)
        elif scope["type"] != "http":
            await send({"type": "websocket.close"})
        else:
            try:
                reply = await self._route(scope, receive, send)
            except HttpError as error:
                reply = error.reply
            if reply is not None:
                await reply.send(send)

    async def _route(self, scope: Message, receive: Receive, send: Send) -> Reply | None:
        path, prefix = scope["path"], scope.get("root_path", "").rstrip("/") or self._root_path
        if prefix and f"{path}/".startswith(f"{prefix}/"):  # some proxies strip it, some do not
            path = path[len(prefix) :]
        route = path.rstrip("/")
        headers = dict(scope["headers"])
        if route == "/predict" and scope["method"] == "POST":
            return await self._predict.answer(headers, receive)
        self._access.check(route, headers)

        settings = self._deployment.settings
        if route == "/predict" and settings.route_config.prediction_endpoint_enabled:
            _require_method(scope, "POST")
        if route in PROBES and settings.route_config.meta_endpoints_enabled:
            # Answered here, where no queue of slow requests can be ahead of them.
            _require_method(scope, "GET", "HEAD")
            return self._health() if route == "/health" else self._readiness()
        await self._hand_over(
            {**scope, "root_path": prefix, "path": prefix + (path or "/")}, headers, receive, send
        )
        return None

    async def _hand_over(
        self, scope: Message, headers: Mapping[bytes, bytes], receive: Receive, send: Send
    ) -> None:
        limits = self._deployment.settings.limits
        try:
            async with asyncio.timeout(limits.timeout_seconds):
                body = await read_body(
                    receive, headers.get(b"content-length"), limits.max_body_bytes
                )
        except TimeoutError:
            raise HttpError(408) from None

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        whole = {**headers, b"content-length": b"%d" % len(body)}
        whole.pop(b"transfer-encoding", None)
        await self._flask({**scope, "headers": list(whole.items())}, replay, send)

    def _health(self) -> Reply:
        is_degraded = self._deployment.settings.recorder.status().is_degraded
        health = {
            "is_healthy": True,
            "cache_statistics": self._deployment.cache_statistics(),
            "storage": "degraded" if is_degraded else "ok",
        }
        return Reply(200, to_json(health))

    def _readiness(self) -> Reply:
        if not self._deployment.has_models_loaded:
            raise HttpError(503, "The models are not loaded yet.", RETRY_SOON)
        if self._predict.runner.is_stuck:
            raise HttpError(503, "Every thread is past the time limit.", RETRY_SOON)
        return Reply(200, to_json({"is_ready": True}))

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self._upkeep.stop()
        await send({"type": "lifespan.shutdown.complete"})

    def _refresh_gauges(self) -> None:
        self._metrics.refresh(self._deployment, self._predict.queued)


def predict_route_of(application: Application) -> PredictRoute:
    """For a server that has no need of ASGI's messages. To users it is an ASGI app and no more."""
    return application._predict


def _require_method(scope: Message, *methods: str) -> None:
    if scope["method"] not in methods:
        raise HttpError(405, headers=((b"allow", ", ".join(methods).encode()),))
