"""The ASGI entry. It applies keys and origins once, then answers or hands over to Flask."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from a2wsgi import WSGIMiddleware

from great_ai.server.http import cors
from great_ai.server.http.access import Access
from great_ai.server.http.access_log import log_request
from great_ai.server.http.flask_app import create_flask_app
from great_ai.server.http.replies import CLOSE, HttpError, Message, Receive, Reply, Send
from great_ai.server.http.request import REQUEST_ID, Request
from great_ai.server.http.router import Router
from great_ai.server.http.routes import ROUTES
from great_ai.server.http.state import ServiceState
from great_ai.serving.deployment import Deployment

_LINGER_SECONDS = 30

_HeaderList = list[tuple[bytes, bytes]]


@dataclass(frozen=True, kw_only=True)
class HttpOptions:
    """What `serve` decides, and another ASGI server is left to see to.

    Attributes:
        lingers: Whether to read and drop the rest of a refused request's body. A connection
            that is closed while the client still sends is reset, and the client sees no status.
    """

    access: Access = field(default_factory=Access.from_environment)
    root_path: str = ""
    logs_access: bool = False
    lingers: bool = False


class Application:
    """A service as an ASGI app. Mount it in another app, or give it to an ASGI server."""

    def __init__(self, deployment: Deployment, options: HttpOptions | None = None) -> None:
        self._deployment = deployment
        self._options = options or HttpOptions()
        self._state = ServiceState(deployment)
        by_name = [f"/predict/{name}" for name in deployment.functions]
        self._router = Router(ROUTES, frequent_paths=["/predict", *by_name])
        flask_app: Any = create_flask_app(ROUTES, self._state)
        self._flask: Any = WSGIMiddleware(flask_app)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._answer(Request(scope, receive, self._options.root_path), send)
        elif scope["type"] == "lifespan":
            await self._live(receive, send)
        else:
            await send({"type": "websocket.close"})

    async def _answer(self, request: Request, send: Send) -> None:
        self._deployment.start()  # a mounted app is told of no start-up
        headers: _HeaderList = []
        if request_id := request.headers.get(REQUEST_ID):
            headers.append((REQUEST_ID, request_id))
        try:
            reply = await self._route(request, headers, send)
        except HttpError as error:
            reply = error.reply
        if reply is None:
            return

        if self._options.logs_access:
            log_request(request, reply.status, reply.trace_id)
        if self._options.lingers and reply.status >= 400 and not request.is_read:
            await _send_then_linger(request, reply, headers, send)
        else:
            await send(reply.start_message(headers))
            await send({"type": "http.response.body", "body": reply.body})

    async def _route(self, request: Request, headers: _HeaderList, send: Send) -> Reply | None:
        """The reply, or `None` if Flask has sent one. Adds what any answer needs to `headers`."""
        access, settings = self._options.access, self._deployment.settings
        method = request.scope["method"]
        match = self._router.match(request.path)
        access.check_host(request.headers)
        if access.is_from_another_site(request.headers):
            headers += cors.admit(request, match, settings.cors_origins)
            if cors.is_preflight(request):
                return cors.answer_preflight(request)
        if access.has_key:
            access.check_key(match.role(method), request.headers)

        route = self._router.choose(match, method, request.path, settings.route_config)
        if route.is_async:
            reply: Reply = await route.handler(self._state, request, **match.variables)
            return reply
        await self._hand_to_flask(request, headers, send)
        return None

    async def _hand_to_flask(self, request: Request, headers: _HeaderList, send: Send) -> None:
        # The body is read here, so that a stalled upload holds none of Flask's threads.
        body = await request.read_body(self._deployment.settings.limits)

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *headers]
                if self._options.logs_access:
                    log_request(request, message["status"], None)
            await send(message)

        whole = {**request.headers, b"content-length": b"%d" % len(body)}
        whole.pop(b"transfer-encoding", None)
        scope = {
            **request.scope,
            "root_path": request.prefix,
            "path": request.prefix + request.path,
            "headers": list(whole.items()),
        }
        await self._flask(scope, receive, send_with_headers)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        self._deployment.start()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        self._deployment.runtime.upkeep.stop()
        await send({"type": "lifespan.shutdown.complete"})


async def _send_then_linger(
    request: Request, reply: Reply, headers: _HeaderList, send: Send
) -> None:
    # A client that awaits permission to send will never send, so its connection cannot be reused.
    is_last = reply.status == 413 or b"expect" in request.headers
    if is_last and reply.headers != CLOSE:
        headers += CLOSE
    await send(reply.start_message(headers))
    await send({"type": "http.response.body", "body": reply.body, "more_body": True})
    if reply.status != 408:
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                await request.discard_body()
    await send({"type": "http.response.body"})
