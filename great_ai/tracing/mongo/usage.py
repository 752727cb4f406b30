"""The room that traces take in MongoDB, which may also hold other data."""

from pymongo import errors
from pymongo.database import Database

from great_ai.tracing.mongo import attached, layout
from great_ai.tracing.mongo.layout import Stored
from great_ai.tracing.usage import Disk, Usage

_COLLECTIONS = ("traces", attached.COLLECTION, f"{layout.BUCKET}.chunks")
_UNAUTHORISED = 13
_NO_SUCH_COLLECTION = 26


def usage_of(database: Database[Stored]) -> Usage | None:
    """`None` for a user who may not see the server's statistics."""
    try:
        shards = [shard for name in _COLLECTIONS for shard in _statistics(database, name)]
        server = database.command("dbStats")
    except errors.OperationFailure as error:
        if error.code == _UNAUTHORISED:
            return None
        raise
    disk = None
    if "fsTotalSize" in server:  # shared hosting does not tell
        disk = Disk(int(server["fsTotalSize"] - server["fsUsedSize"]), int(server["fsTotalSize"]))
    file_bytes = sum(shard["storageSize"] + shard["totalIndexSize"] for shard in shards)
    return Usage(int(file_bytes), int(sum(shard["size"] for shard in shards)), disk)


def _statistics(database: Database[Stored], name: str) -> list[Stored]:
    try:
        shards = database[name].aggregate([{"$collStats": {"storageStats": {}}}])
        return [shard["storageStats"] for shard in shards]
    except errors.OperationFailure as error:
        if error.code == _NO_SUCH_COLLECTION:
            return []
        raise
