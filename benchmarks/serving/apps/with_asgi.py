"""The ceiling for a Python server on uvicorn: no routing, no validation and no framework."""

import json
from typing import Any

from benchmarks.serving.apps import work


async def app(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        return
    request, is_whole = b"", False
    while not is_whole:
        message = await receive()
        request += message.get("body", b"")
        is_whole = not message.get("more_body")
    body = json.dumps(work.greeting(json.loads(request)["name"])).encode()
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
