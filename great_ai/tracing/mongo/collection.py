"""Traces in MongoDB."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

from bson.errors import InvalidDocument
from gridfs import GridFSBucket, NoFile
from pydantic_core import to_json
from pymongo import IndexModel, ReplaceOne, errors
from pymongo.database import Database

from great_ai.large_file.mongo import MongoServer
from great_ai.tracing.collection import Collection, RefusedError, in_parts
from great_ai.tracing.documents import FORMAT, Document, Record
from great_ai.tracing.mongo import layout
from great_ai.tracing.mongo.layout import Stored
from great_ai.tracing.mongo.translation import HAS_FEEDBACK, LACKS_FEEDBACK, Translation
from great_ai.tracing.query import Query
from great_ai.values.encoding import Json, clean_text

_INDEXES = [
    IndexModel(["created", "_id"], name="by_time"),
    IndexModel(["tags", "created", "_id"], name="by_tag"),
    IndexModel(
        ["tags", "created", "_id"], name="with_feedback", partialFilterExpression=HAS_FEEDBACK
    ),
]
_DUPLICATE_KEY = 11000
_AT_ONCE = 1000


class MongoCollection(Collection):
    def __init__(self, connection_string: str, database: str) -> None:
        server = MongoServer(connection_string, database)
        self.location = server.location
        self._database = server._database
        self._is_indexed = False

    def insert(self, records: Sequence[Record], *, replace: bool = False) -> None:
        for part in in_parts(records, _AT_ONCE):
            with self._database(timeout=None) as database:
                if not self._is_indexed:
                    with suppress(errors.OperationFailure):  # not every user may create them
                        database.traces.create_indexes(_INDEXES)
                    self._is_indexed = True
                self._write([layout.to_stored(each, database) for each in part], database, replace)

    def _write(self, documents: list[Stored], database: Database[Stored], replace: bool) -> None:
        try:
            if replace:
                database.traces.bulk_write(
                    [ReplaceOne({"_id": each["_id"]}, each, upsert=True) for each in documents]
                )
            else:
                database.traces.insert_many(documents, ordered=False)
        except (InvalidDocument, OverflowError) as error:
            raise RefusedError(f"A trace does not fit into {self.location}: {error}.") from None
        except errors.BulkWriteError as error:
            if error.details["writeConcernErrors"]:
                raise
            for refusal in error.details["writeErrors"]:
                if refusal["code"] != _DUPLICATE_KEY:
                    trace_id = documents[refusal["index"]]["_id"]
                    raise RefusedError(
                        f"Trace {trace_id} was refused with code {refusal['code']} by "
                        f"{self.location}. Check the rules of its collection `traces`."
                    ) from None

    def fetch_many(self, trace_ids: Sequence[str]) -> list[Document]:
        with self._database() as database:
            found = database.traces.find({"_id": {"$in": list(trace_ids)}}, batch_size=_AT_ONCE)
            return [layout.from_stored(stored, database) for stored in found]

    def set_feedback(self, trace_id: str, feedback: Json) -> bool:
        by_id, value = {"_id": clean_text(trace_id)}, layout.wrap(feedback)
        if len(to_json(value)) < layout.SPARE_BYTES:
            with self._database() as database:
                ours = {**by_id, layout.MARKER: FORMAT}
                if database.traces.update_one(ours, {"$set": {"feedback": value}}).matched_count:
                    return True
        # One of 0.1.11's is rewritten in today's format; large feedback may need room made.
        if (document := self.fetch(trace_id)) is None:
            return False
        with self._database(timeout=None) as database:
            stored = layout.to_stored(Record.of(document | {"feedback": feedback}), database)
            return database.traces.replace_one(by_id, stored).matched_count > 0

    def remove(self, trace_ids: Sequence[str], *, spare_feedback: bool = False) -> None:
        condition = LACKS_FEEDBACK if spare_feedback else {}
        for part in in_parts(map(clean_text, trace_ids), _AT_ONCE):
            with self._database(timeout=None) as database:
                database.traces.delete_many({"_id": {"$in": part}, **condition})
                files = GridFSBucket(database, layout.BUCKET)
                for file in files.find({"filename": {"$in": part}}):
                    if not database.traces.count_documents({"_id": file.filename}):
                        with suppress(NoFile):
                            files.delete(file._id)

    def select(self, query: Query) -> Iterator[Document]:
        if query.take == 0:
            return iter(())
        plan = Translation(query)
        stages = [*plan.matching(plan.possible), *plan.sorting()]
        if not plan.is_exact:
            return query.cut(filter(query.matches, self._documents(stages)))
        stages += [{"$skip": query.skip}] if query.skip else []
        stages += [{"$limit": query.take}] if query.take else []
        return self._documents(stages)

    def count(self, query: Query) -> int:
        plan = Translation(query)
        with self._database(timeout=None) as database:
            counted = database.traces.aggregate([*plan.matching(plan.certain), {"$count": "n"}])
            total = sum(int(row["n"]) for row in counted)
        if not plan.is_exact:
            doubtful = plan.matching([*plan.possible, {"$nor": [{"$and": plan.certain}]}])
            total += sum(map(query.matches, self._documents(doubtful)))
        return total

    def page(self, query: Query) -> tuple[list[Document], int]:
        if not query.filters or query.take is None:
            return super().page(query)
        # Each may read every trace, and the server gives each a core of its own.
        with ThreadPoolExecutor(1) as thread:
            total = thread.submit(self.count, query)
            return list(self.select(query)), total.result()

    def _documents(self, stages: list[Stored]) -> Iterator[Document]:
        with self._database(timeout=None) as database:
            cursor = database.traces.aggregate(stages, allowDiskUse=True, batchSize=_AT_ONCE)
        # pymongo keeps its deadline in a context variable, so nothing is yielded inside `with`.
        with cursor:
            while cursor.alive:
                with self._database(timeout=None):
                    batch = [layout.from_stored(each, database) for each in islice(cursor, 50)]
                yield from batch
