"""A trace with nothing left but what traffic counts."""

from great_ai.tracing.documents import Document, Record
from great_ai.values.encoding import TAG


def blank(document: Document) -> Record:
    """Only the fields that are named here are kept, so a field that is added later is safe."""
    exception = document["exception"]
    return Record.of(
        {
            "trace_id": document["trace_id"],
            "created": document["created"],
            "original_execution_time_ms": document["original_execution_time_ms"],
            "logged_values": {},
            "models": document["models"],
            "exception": exception and exception.partition(":")[0],
            "output": None if exception else {TAG: "object", "description": "erased"},
            "feedback": None,
            "tags": document["tags"],
            "parameters": document["parameters"],
            "function": document["function"],
            "status": document["status"],
            "origin": document["origin"],
            "is_cached": document["is_cached"],
            "queue_time_ms": document["queue_time_ms"],
            "format": document["format"],
        }
    )
