"""uvicorn as a worker runs it."""

import asyncio
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from great_ai.server.http.application import Application
from great_ai.server.processes.paired_writes import PairedWrites

_FIRST_REQUEST_SECONDS = 0.5
_UPGRADE_HEADER = b"\nupgrade:"
_OVERLAP_BYTES = len(_UPGRADE_HEADER) - 1


class Server(uvicorn.Server):
    def __init__(self, application: Application, keep_alive_seconds: int) -> None:
        config = uvicorn.Config(
            application,
            interface="asgi3",
            http=Protocol,
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=keep_alive_seconds,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Ctrl-C is the supervisor's to act on, so a worker listens to SIGTERM alone."""
        signal.signal(signal.SIGTERM, lambda *_: self.stop())
        yield

    def stop(self) -> None:
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn would take a connection that it has only just accepted for an idle one.
        for server in self.servers:
            server.close()
        await asyncio.sleep(_FIRST_REQUEST_SECONDS)
        await super().shutdown(sockets)


class IgnoringUpgrades(HttpToolsProtocol):
    """Renames the `Upgrade` header before the parser sees it, as RFC 9110 lets us ignore it.

    Java's client and `curl --http2` offer an upgrade to HTTP/2 with every request, and the parser
    drops the body of such a request. Only asyncio's and httptools' own callbacks are used here.
    """

    _is_reading_headers = False
    _last_bytes = b""

    def on_message_begin(self) -> None:
        self._is_reading_headers = True
        HttpToolsProtocol.on_message_begin(self)

    def on_headers_complete(self) -> None:
        self._is_reading_headers = False
        HttpToolsProtocol.on_headers_complete(self)

    def data_received(self, data: bytes) -> None:
        # The header's name may have begun in the previous packet.
        overlap = self._last_bytes
        searched = (overlap + data).lower()
        self._last_bytes = searched[-_OVERLAP_BYTES:]
        start = 0
        found = searched.find(_UPGRADE_HEADER)
        while found >= 0:
            colon = found + _OVERLAP_BYTES - len(overlap)
            HttpToolsProtocol.data_received(self, data[start:colon])
            # The same bytes may be part of a body, which must stay as it is.
            if self._is_reading_headers:
                HttpToolsProtocol.data_received(self, b"-ignored")
            start = colon
            found = searched.find(_UPGRADE_HEADER, found + 1)
        HttpToolsProtocol.data_received(self, data[start:])


class Protocol(IgnoringUpgrades):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(cast(asyncio.Transport, PairedWrites(transport)))
