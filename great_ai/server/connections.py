"""A short cut through the HTTP server for plain, small `POST /predict` requests.

General HTTP and ASGI handling costs as much as the rest of a quick prediction. So a connection
starts here, and passes to uvicorn for good, with its unread bytes, at the first request of any
other kind. Keys and limits are the route's, and apply on both ways.
"""

import asyncio
import re
from collections.abc import Mapping
from functools import lru_cache
from http import HTTPStatus
from time import monotonic
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol

from great_ai.server.predicting import PredictRoute
from great_ai.server.replies import CLOSE, Message, Reply

_REQUEST_LINE = b"POST /predict HTTP/1.1\r\n"
_PLAIN_HEADERS = re.compile(rb"(?:[A-Za-z0-9-]+:[ -~]*\r\n)+")
_SPECIAL_HEADERS = {b"transfer-encoding", b"expect", b"upgrade"}
_LARGEST_HEAD_BYTES = 8192
_LARGEST_BODY_BYTES = 65536
_STATUS_LINES = {s.value: f"HTTP/1.1 {s.value} {s.phrase}\r\n".encode() for s in HTTPStatus}


class Connection(asyncio.Protocol):
    """The keywords are those that uvicorn gives to any protocol."""

    def __init__(self, route: PredictRoute, **uvicorns: Any) -> None:
        self._route, self._uvicorns = route, uvicorns
        self._server = uvicorns["server_state"]
        self._patience: float = uvicorns["config"].timeout_keep_alive
        self._loop = asyncio.get_running_loop()
        self._unread = b""
        self._is_answering = self._is_last = self._is_client_behind = False
        self._idle_since = monotonic()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._server.connections.add(self)
        self._timer = self._loop.call_later(self._patience, self._close_if_idle)

    def connection_lost(self, error: Exception | None) -> None:
        self._server.connections.discard(self)
        self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._unread += data
        if self._is_answering or self._is_client_behind:
            self._transport.pause_reading()  # a pipelined request waits for its turn
        else:
            self._read()

    def pause_writing(self) -> None:
        self._is_client_behind = True

    def resume_writing(self) -> None:
        self._is_client_behind = False
        self._loop.call_soon(self._go_on)

    def shutdown(self) -> None:
        self._is_last = True
        if not self._is_answering:
            self._transport.close()

    def _read(self) -> None:
        unread = self._unread
        head_end = unread.find(b"\r\n\r\n", 0, _LARGEST_HEAD_BYTES)
        request = _parse(unread[: head_end + 2]) if head_end > 0 else None
        if request is None:
            self._hand_over()
            return
        headers, length = request
        if len(unread) >= (end := head_end + 4 + length):
            self._unread, self._is_answering = unread[end:], True
            task = self._loop.create_task(self._answer(headers, unread[head_end + 4 : end]))
            self._server.tasks.add(task)

    async def _answer(self, headers: Mapping[bytes, bytes], body: bytes) -> None:
        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        try:
            self._write(await self._route.answer(headers, receive))
        except BaseException:
            self._transport.close()
            raise
        finally:
            self._server.tasks.discard(asyncio.current_task())
        self._is_answering, self._idle_since = False, monotonic()
        if self._unread:
            self._go_on()

    def _write(self, reply: Reply) -> None:
        headers = [*self._server.default_headers, *reply.all_headers()]
        if self._is_last and CLOSE not in headers:
            headers.append(CLOSE)
        lines = b"\r\n".join(map(b": ".join, headers))
        if not self._transport.is_closing():
            self._transport.write(
                b"%s%s\r\n\r\n%s" % (_STATUS_LINES[reply.status], lines, reply.body)
            )
        if CLOSE in headers:
            self._transport.close()

    def _go_on(self) -> None:
        is_free = not (self._is_answering or self._is_client_behind or self._transport.is_closing())
        if is_free and self._unread:
            self._transport.resume_reading()
            self._read()

    def _hand_over(self) -> None:
        self.connection_lost(None)
        unread, self._unread = self._unread, b""
        protocol = AutoHTTPProtocol(**self._uvicorns)
        self._transport.set_protocol(protocol)
        protocol.connection_made(self._transport)
        protocol.data_received(unread)

    def _close_if_idle(self) -> None:
        idle = 0 if self._is_answering else monotonic() - self._idle_since
        if idle >= self._patience:
            self._transport.close()
        else:
            self._timer = self._loop.call_later(self._patience - idle, self._close_if_idle)


@lru_cache(maxsize=256)
def _parse(head: bytes) -> tuple[dict[bytes, bytes], int] | None:
    """The headers and the body's length, if nothing in the head leaves room for doubt."""
    if not head.startswith(_REQUEST_LINE) or not _PLAIN_HEADERS.fullmatch(head, len(_REQUEST_LINE)):
        return None
    pairs = [line.partition(b":") for line in head[len(_REQUEST_LINE) :].splitlines()]
    headers = {name.lower(): value.strip() for name, _, value in pairs}
    length = headers.get(b"content-length", b"")
    is_plain = (
        len(headers) == len(pairs)
        and _SPECIAL_HEADERS.isdisjoint(headers)
        and headers.get(b"connection", b"keep-alive").lower() == b"keep-alive"
        and length.isdigit()
        and len(length) < 10
        and int(length) <= _LARGEST_BODY_BYTES
    )
    return (headers, int(length)) if is_plain else None
