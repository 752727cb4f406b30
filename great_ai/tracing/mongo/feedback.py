"""Writing feedback into MongoDB's documents without touching their other fields."""

from collections import defaultdict
from collections.abc import Mapping

from pydantic_core import to_json
from pymongo import UpdateMany
from pymongo.database import Database

from great_ai.tracing.blocks.mongo import outdating
from great_ai.tracing.formats import READABLE_FORMATS
from great_ai.tracing.mongo import ratings
from great_ai.tracing.mongo.layout import MARKER, SPARE_BYTES, Stored, wrap
from great_ai.values.encoding import Json
from great_ai.values.files import files_in

_IS_PLAIN = {MARKER: {"$in": READABLE_FORMATS}, "attachments": {"$exists": False}}


def write_in_place(database: Database[Stored], feedback: Mapping[str, Json]) -> list[str]:
    """Returns the ids that are left: their traces are missing, or must be written anew.

    One of 0.1.11's gets today's format, large feedback may need room made, and files are attached.
    """
    plain = set(database.traces.distinct("_id", {"_id": {"$in": [*feedback]}, **_IS_PLAIN}))
    # Labels repeat, and one update for each label is far quicker than one for each trace.
    ids_by_label: dict[bytes, list[str]] = defaultdict(list)
    left = []
    for trace_id, value in feedback.items():
        label = to_json(wrap(value))
        if trace_id in plain and len(label) < SPARE_BYTES and not files_in(value):
            ids_by_label[label].append(trace_id)
        else:
            left.append(trace_id)

    updates = []
    for trace_ids in ids_by_label.values():
        change = {"$set": {"feedback": wrap(feedback[trace_ids[0]])}}
        updates.append(UpdateMany({"_id": {"$in": trace_ids}, **_IS_PLAIN}, change))
    if updates:
        with outdating(database, [*plain]):
            database.traces.bulk_write(updates, ordered=False)
    return left


def if_unchanged(stored: Stored) -> Stored:
    """A filter for a trace as it was read, unless it has been given feedback or a rating since."""
    if MARKER not in stored:
        return {"_id": stored["_id"], MARKER: {"$exists": False}}
    return {name: {"$eq": stored.get(name)} for name in ("_id", "feedback", *ratings.FIELDS)}
