"""The comparison in `Collection.swap_feedback`."""

import json

from great_ai.tracing.documents import Document
from great_ai.values.encoding import Json


def has_feedback(document: Document | None, expected: Json) -> bool:
    """By their JSON, since Python takes the labels 1 and true for the same."""
    if document is None:
        return False
    return json.dumps(document["feedback"], sort_keys=True) == json.dumps(expected, sort_keys=True)
