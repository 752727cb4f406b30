"""`DELETE /subjects/{subject}`."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from pydantic_core import to_json

from great_ai.errors import StorageError, UnsupportedError
from great_ai.server.http.replies import RETRY_SOON, HttpError, Reply
from great_ai.server.http.request import Request
from great_ai.server.http.state import ServiceState
from great_ai.tracing.keys import id_text

logger = logging.getLogger("great_ai")


async def forget(state: ServiceState, request: Request, subject: str) -> Reply:
    from great_ai.forgetting import erase

    # Routes are found without the slashes that end a path, but "a/" is not the subject "a".
    path: str = request.scope["path"]
    subject += path.removeprefix(path.rstrip("/"))
    if id_text(subject) is None:
        raise HttpError(404, "The path names no subject.")

    # It takes seconds, so it gets a thread that no prediction or feedback is waiting for.
    pool = ThreadPoolExecutor(1)
    erasing = pool.submit(erase, state.deployment.runtime, subject)
    pool.shutdown(wait=False)
    try:
        erased = await asyncio.wrap_future(erasing)
    except UnsupportedError as error:
        raise HttpError(501, str(error)) from None
    except StorageError as error:
        logger.warning("%s", error)
        is_hidden = state.deployment.settings.is_production
        detail = "The erasure is not complete, so repeat it." if is_hidden else str(error)
        raise HttpError(503, detail, RETRY_SOON) from None
    return Reply(200, to_json({"erased": erased}))
