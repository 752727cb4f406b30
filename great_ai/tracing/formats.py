"""Reading a stored document of any format as one of today's.

No store rewrites its old documents, so opening one takes no longer for a million traces than for
ten, and machines with different releases can share a store while they are being upgraded.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from pydantic_core import from_json

from great_ai.errors import StorageError
from great_ai.tracing.documents import FORMAT, Document, to_document
from great_ai.tracing.tags import CACHED, function_in, origin_in, status_in
from great_ai.tracing.trace import BASIC_FIELDS, Trace

READABLE_FORMATS = (1, FORMAT)


def parse(json: str | bytes) -> Document:
    return upgrade(from_json(json))


def upgrade(stored: Mapping[str, Any]) -> Document:
    if "format" not in stored:  # 0.1.11 did not number its documents
        return to_document(Trace(**{name: stored[name] for name in BASIC_FIELDS if name in stored}))
    check_format(stored["format"])
    document = dict(stored)
    if document["format"] == 1:
        document |= fields_added_to_format_1(document["tags"], document["exception"])
    return cast(Document, document)


def check_format(number: object) -> None:
    if number not in READABLE_FORMATS:
        raise StorageError(
            f"A trace is stored in format {number!r}, and this release reads up to {FORMAT}. "
            "Upgrade great-ai."
        )


def fields_added_to_format_1(tags: Sequence[str], exception: str | None) -> dict[str, Any]:
    return {
        "function": function_in(tags),
        "status": status_in(exception),
        "origin": origin_in(tags),
        "is_cached": CACHED in tags,
        "queue_time_ms": 0.0,
        "format": FORMAT,
    }
