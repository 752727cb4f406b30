"""A trace in its stored form, which every store shares."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pydantic_core import from_json, to_json

from great_ai.errors import StorageError
from great_ai.tracing.trace import Trace, timestamp
from great_ai.values.decoding import decode
from great_ai.values.encoding import (
    TAG_BYTES,
    Json,
    clean_text,
    content_of,
    encode,
    is_whole,
    summarise,
)
from great_ai.values.wire import untag

FORMAT = 1
FIELDS = (
    "trace_id",
    "created",
    "original_execution_time_ms",
    "logged_values",
    "models",
    "exception",
    "output",
    "feedback",
    "tags",
)
_LONGEST_EXCEPTION = 10_000

Document: TypeAlias = dict[str, Json]
"""`FIELDS` with their values encoded, then `parameters` and `format`."""


class Record(NamedTuple):
    """A document on its way into a store."""

    document: Document
    json: bytes

    @classmethod
    def of(cls, document: Document) -> "Record":
        return cls(document, to_json(document))


def new_document(
    trace_id: str,
    created: str,
    *,
    milliseconds: float,
    logged_values: Mapping[str, Any],
    models: Sequence[tuple[str, int]],
    exception: str | None,
    encoded_output: Json,
    encoded_feedback: Json = None,
    tags: Sequence[str],
    parameters: dict[str, bool] | None,
) -> Document:
    return {
        "trace_id": trace_id,
        "created": created,
        "original_execution_time_ms": milliseconds,
        "logged_values": {clean_text(key): encode(v) for key, v in logged_values.items()},
        "models": [{"key": key, "version": version} for key, version in models],
        "exception": exception and clean_text(exception[:_LONGEST_EXCEPTION]),
        "output": encoded_output,
        "feedback": encoded_feedback,
        "tags": list(tags),
        "parameters": parameters,
        "format": FORMAT,
    }


def to_document(trace: Trace[Any]) -> Document:
    return new_document(
        trace.trace_id,
        timestamp(trace.created),
        milliseconds=trace.original_execution_time_ms,
        logged_values=trace.logged_values,
        models=[(model.key, model.version) for model in trace.models],
        exception=trace.exception,
        encoded_output=encode(trace.output),
        encoded_feedback=encode(trace.feedback),
        tags=[clean_text(tag) for tag in trace.tags],
        parameters=trace.parameters,
    )


def upgrade(stored: Mapping[str, Any]) -> Document:
    """A document of today's format from one of any earlier format; 0.1.11's have no number."""
    if "format" not in stored:
        return to_document(Trace(**{name: stored[name] for name in FIELDS if name in stored}))
    if stored["format"] != FORMAT:
        raise StorageError(
            f"A trace is stored in format {stored['format']!r}, and this release reads up to "
            f"{FORMAT}. Upgrade great-ai."
        )
    return dict(stored)


def parse(json: str | bytes) -> Document:
    return upgrade(from_json(json))


def to_trace(document: Document) -> Trace[Any]:
    logged_values = {key: decode(value) for key, value in document["logged_values"].items()}
    values = {name: decode(document[name]) for name in ("output", "feedback")}
    return Trace(**{**document, **values, "logged_values": logged_values})


def to_response(document: Document) -> Json:
    """The trace as HTTP shows it."""
    response = {name: document[name] for name in FIELDS}
    response["logged_values"] = {k: untag(v) for k, v in document["logged_values"].items()}
    response["output"] = untag(document["output"])
    response["feedback"] = untag(document["feedback"])
    return response


def untagged_response(record: Record) -> bytes | None:
    """A new prediction's response as JSON, if it has no tag: its text, less the last two fields."""
    if TAG_BYTES in record.json:
        return None
    return record.json[: record.json.rindex(b',"parameters":{')] + b"}"


def bounded_record(document: Document, max_value_bytes: int) -> Record:
    """The record of a prediction, with a summary in place of each value that is too large."""
    json = to_json(document)
    if len(json) <= max_value_bytes:
        return Record(document, json)

    def bounded(value: Json) -> Json:
        content = content_of(value)
        return value if len(content) <= max_value_bytes else summarise(content)

    logged_values = {key: bounded(value) for key, value in document["logged_values"].items()}
    return Record.of(
        {**document, "logged_values": logged_values, "output": bounded(document["output"])}
    )


def encode_whole(value: Any, max_value_bytes: int, what: str) -> Json:
    """Encode a value that is of no use in part, as ground truth and feedback are."""
    encoded = encode(value)
    if not is_whole(encoded):
        raise ValueError(f"{what} holds an object that cannot be stored. Convert it to data.")
    if len(to_json(encoded)) > max_value_bytes < (size := len(content_of(encoded))):
        raise ValueError(
            f"{what} takes {size:,} bytes, over the {max_value_bytes:,} of Limits.max_value_bytes."
        )
    return encoded
