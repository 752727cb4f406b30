"""Answers, and the errors that become answers."""

from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from http import HTTPStatus
from typing import Any, NamedTuple

from pydantic_core import to_json

from great_ai.errors import Problem

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Headers = Sequence[tuple[bytes, bytes]]

RETRY_SOON: Headers = ((b"retry-after", b"1"),)
OWN_HOST_ONLY = {"Content-Security-Policy": "default-src 'self' 'unsafe-inline' data: blob:"}
CLOSE = (b"connection", b"close")
_JSON = (b"content-type", b"application/json")


class Reply(NamedTuple):
    status: int
    body: bytes
    headers: Headers = ()

    def all_headers(self) -> Headers:
        return (_JSON, (b"content-length", b"%d" % len(self.body)), *self.headers)

    async def send(self, send: Send) -> None:
        headers = list(self.all_headers())
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body})


class HttpError(Exception):
    def __init__(self, status: int, detail: Any = None, headers: Headers = (), **more: Any) -> None:
        body = {"detail": detail or HTTPStatus(status).phrase, **more}
        self.reply = Reply(status, to_json(body), headers)


def unprocessable(problems: Sequence[Problem], place: str = "body", **more: Any) -> HttpError:
    return HttpError(422, [{**each, "loc": [place, *each["loc"]]} for each in problems], **more)


def bad_body(message: str, kind: str, *location: str | int) -> HttpError:
    return unprocessable([Problem(loc=list(location), msg=message, type=kind)])


def json_response(data: Any) -> tuple[bytes, dict[str, str]]:
    """What a Flask view returns to answer with strict JSON."""
    return to_json(data, inf_nan_mode="null"), {"Content-Type": "application/json"}
