"""uvicorn as a worker runs it."""

import asyncio
import re
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from great_ai.server.http.application import Application

_FIRST_REQUEST_SECONDS = 0.5
_UPGRADE_HEADER = re.compile(rb"\nupgrade:", re.IGNORECASE)
_OVERLAP_BYTES = len(b"\nupgrade")


class Server(uvicorn.Server):
    def __init__(self, application: Application, keep_alive_seconds: int) -> None:
        config = uvicorn.Config(
            application,
            interface="asgi3",
            http=IgnoringUpgrades,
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
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._is_reading_headers = False
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        # The header's name may have begun in the previous packet.
        searched = self._last_bytes + data
        start = len(self._last_bytes)
        self._last_bytes = searched[-_OVERLAP_BYTES:]
        for match in _UPGRADE_HEADER.finditer(searched):
            colon = match.end() - 1
            super().data_received(searched[start:colon])
            start = colon
            # The same bytes may be part of a body, which must stay as it is.
            if self._is_reading_headers:
                super().data_received(b"-ignored")
        super().data_received(searched[start:])
