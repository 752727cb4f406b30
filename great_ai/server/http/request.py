"""One HTTP request as ASGI delivers it, and the reading of its body within the limits."""

import asyncio
from time import perf_counter

from great_ai.limits import Limits
from great_ai.server.http.replies import CLOSE, HttpError, Message, Receive

REQUEST_ID = b"x-request-id"

_LONGEST_REQUEST_ID = 256
_UPLOAD_IDLE_SECONDS = 30


class Request:
    __slots__ = ("_receive", "began", "headers", "is_read", "path", "prefix", "scope")

    def __init__(self, scope: Message, receive: Receive, default_prefix: str) -> None:
        self.began = perf_counter()
        self.scope = scope
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.is_read = False
        self._receive = receive

        self.prefix: str = scope.get("root_path", "").rstrip("/") or default_prefix
        """The path that the whole service is under."""
        path: str = scope["path"]
        if self.prefix and f"{path}/".startswith(f"{self.prefix}/"):  # some proxies strip it
            path = path.removeprefix(self.prefix)
        self.path = path.rstrip("/") or "/"

    @property
    def request_id(self) -> str | None:
        given = self.headers.get(REQUEST_ID)
        return given[:_LONGEST_REQUEST_ID].decode(errors="replace") if given else None

    def prefers(self, preference: bytes) -> bool:
        """Whether a `Prefer` header has it, among others or alone."""
        if b"prefer" not in self.headers:
            return False
        lines = [value for name, value in self.scope["headers"] if name == b"prefer"]
        listed = b",".join(lines).lower().translate(None, b' \t"').split(b",")
        return any(each.partition(b";")[0] == preference for each in listed)

    async def read_body(self, limits: Limits) -> bytes:
        declared = self.headers.get(b"content-length", b"")
        if declared.isdigit() and int(declared) > limits.max_body_bytes:
            raise _too_large(limits)
        chunks: list[bytes] = []
        size = 0
        while not self.is_read:
            chunk = await self._read_chunk(limits)
            chunks.append(chunk)
            size += len(chunk)
            if size > limits.max_body_bytes:
                raise _too_large(limits)
        if not size and b"upgrade" in self.headers and declared not in (b"", b"0"):
            raise HttpError(
                400,
                "The ASGI server dropped the body of a request that offers an Upgrade. "
                "Use `great-ai serve`, or start uvicorn with --http h11.",
            )
        return b"".join(chunks)

    async def _read_chunk(self, limits: Limits) -> bytes:
        seconds_left = self.began + limits.timeout_seconds - perf_counter()
        try:
            async with asyncio.timeout(min(seconds_left, _UPLOAD_IDLE_SECONDS)):
                message = await self._receive()
        except TimeoutError:
            raise HttpError(408, "The body did not arrive in time.", CLOSE) from None
        if message["type"] != "http.request":
            self.is_read = True
            raise HttpError(400, "The client left before its request was whole.")
        self.is_read = not message.get("more_body")
        return message.get("body", b"")  # type: ignore[no-any-return]

    async def discard_body(self) -> None:
        while not self.is_read:
            self.is_read = not (await self._receive()).get("more_body")

    async def wait_for_hang_up(self) -> None:
        """Call it once the body is read."""
        if (await self._receive())["type"] != "http.disconnect":
            # A middleware that replays the body for ever cannot tell us of the client.
            await asyncio.Event().wait()


def _too_large(limits: Limits) -> HttpError:
    return HttpError(413, f"The body is over the limit of {limits.max_body_bytes:,} bytes.")
