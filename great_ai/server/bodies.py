"""Reading a request's body within the limits, as JSON or as a form."""

import io
import json
from typing import Any

from pydantic_core import from_json

from great_ai.server.replies import CLOSE, HttpError, Receive, bad_body

_MOST_FORM_PARTS = 1000


async def read_body(receive: Receive, declared_length: bytes | None, limit: int) -> bytes:
    if declared_length and declared_length.isdigit() and int(declared_length) > limit:
        raise _too_large(limit)
    chunks: list[bytes] = []
    size = 0
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise HttpError(400, "The client left before its request was whole.")
        chunks.append(chunk := message.get("body", b""))
        size += len(chunk)
        if size > limit:
            raise _too_large(limit)
        if not message.get("more_body"):
            return b"".join(chunks)


def parse_object(body: bytes, max_depth: int) -> dict[str, Any]:
    if not body:
        raise bad_body("A JSON object is required.", "missing")
    try:
        value = _parse(body)
    except json.JSONDecodeError as error:
        raise bad_body(f"Not JSON: {error}", "json_invalid", error.pos) from None
    except RecursionError:
        raise _too_deep(max_depth) from None
    except ValueError:
        raise bad_body("Not UTF-8, or a number has too many digits.", "json_invalid") from None
    if not isinstance(value, dict):
        raise bad_body("The body must be a JSON object.", "dict_type")
    if body.count(b"[") + body.count(b"{") > max_depth:
        check_depth(value, max_depth)
    return value


def _parse(body: bytes) -> Any:
    try:
        return from_json(body)
    except ValueError:  # the slower parser takes more, and says where it stopped
        return json.loads(body)


def check_depth(value: dict[str, Any], max_depth: int) -> None:
    level: list[Any] = [value]
    for _ in range(max_depth):
        level = [
            item
            for container in level
            for item in (container.values() if type(container) is dict else container)
            if type(item) in (dict, list)
        ]
        if not level:
            return
    raise _too_deep(max_depth)


def parse_form(body: bytes, content_type: str) -> dict[str, list[str | bytes]]:
    """The values of each field: text, or the bytes of an uploaded file."""
    from werkzeug.exceptions import RequestEntityTooLarge
    from werkzeug.formparser import FormDataParser
    from werkzeug.http import parse_options_header

    parser = FormDataParser(
        stream_factory=lambda *_, **__: io.BytesIO(), silent=False, max_form_parts=_MOST_FORM_PARTS
    )
    mimetype, options = parse_options_header(content_type)
    try:
        _, form, files = parser.parse(io.BytesIO(body), mimetype.lower(), len(body), options)
    except RequestEntityTooLarge:
        raise HttpError(413, f"A form may have {_MOST_FORM_PARTS} parts.") from None
    except ValueError as error:
        raise bad_body(f"Not a multipart form: {error}", "form_invalid") from None
    fields: dict[str, list[str | bytes]] = {name: [*texts] for name, texts in form.lists()}
    for name, file in files.items(multi=True):
        content = file.read()
        if content or file.filename:  # a browser sends an empty part for a file not chosen
            fields.setdefault(name, []).append(content)
    return fields


def _too_large(limit: int) -> HttpError:
    return HttpError(413, f"The body is over the limit of {limit:,} bytes.", [CLOSE])


def _too_deep(max_depth: int) -> HttpError:
    return bad_body(f"The JSON nests deeper than the limit of {max_depth}.", "too_deep")
