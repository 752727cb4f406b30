"""MongoDB's primitives: ledgers in a collection, content in GridFS."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache
from typing import IO, Any

import pymongo
from gridfs import GridFSBucket
from gridfs.errors import CorruptGridFile, NoFile
from pymongo import errors
from pymongo.database import Database

from great_ai.errors import StorageError
from great_ai.large_file.ledger import Entry
from great_ai.large_file.names import is_name, split_version
from great_ai.large_file.remote import Server, old_entry
from great_ai.large_file.snapshots import BLOCK

Document = dict[str, Any]

_LEDGERS = "great_ai_ledgers"
_PROMPT_SECONDS = 5
_DEFAULTS: Document = {"serverSelectionTimeoutMS": 5_000, "socketTimeoutMS": 60_000}
_UNAUTHORISED, _AUTHENTICATION_FAILED = 13, 18


class MongoServer(Server):
    def __init__(self, connection_string: str, database: str) -> None:
        without_options = re.sub(r"\?\w+=.*", "", connection_string)
        hosts = without_options.partition("://")[2].rpartition("@")[2].partition("/")[0]
        self.location = f"the MongoDB database {database}" + (f" at {hosts}" if hosts else "")
        self._connection_string = connection_string
        self._database_name = database

    def check(self) -> None:
        with self._database() as database:
            database[_LEDGERS].find_one({}, {"_id": True})

    def names(self) -> set[str]:
        with self._database() as database:
            recorded = database[_LEDGERS].distinct("_id")
            files = database.fs.files.distinct("filename", {"filename": {"$regex": r"_\d+$"}})
        old = (parts[0] for file in files if (parts := split_version(file, "_")))
        return {*filter(is_name, recorded), *old}

    def old_versions(self, name: str) -> dict[int, Entry]:
        query = {"filename": {"$regex": rf"^{re.escape(name)}_\d+$"}}
        with self._database() as database:
            # Of several files with one name, GridFS reads the last.
            return {
                parts[1]: old_entry(file["_id"], file["length"])
                for file in database.fs.files.find(query).sort("uploadDate")
                if (parts := split_version(file["filename"], "_"))
            }

    def read_ledger(self, name: str) -> tuple[str | None, str | None]:
        with self._database() as database:
            document = database[_LEDGERS].find_one({"_id": name})
        return (document["ledger"], document["revision"]) if document else (None, None)

    def write_ledger(self, name: str, text: str, token: str | None) -> bool:
        with self._database() as database, suppress(errors.DuplicateKeyError):
            # Under another revision the filter finds nothing, and the insert then collides.
            database[_LEDGERS].replace_one(
                {"_id": name, "revision": token},
                {"ledger": text, "revision": uuid.uuid4().hex},
                upsert=True,
            )
            return True
        return False

    def put(self, name: str, content_id: str, content: IO[bytes], size: int) -> None:
        with self._database(timeout=None) as database:
            upload = GridFSBucket(database, chunk_size_bytes=BLOCK).open_upload_stream_with_id(
                f"{name}/{content_id}", filename=content_id
            )
            try:
                shutil.copyfileobj(content, upload, BLOCK)
                upload.close()
            except BaseException:
                with suppress(errors.PyMongoError):
                    upload.abort()
                raise

    def get(self, name: str, version: int, entry: Entry, write: Callable[[bytes], int]) -> None:
        with self._database(timeout=None) as database:
            files = GridFSBucket(database)
            with (
                files.open_download_stream_by_name(f"{name}_{version}")
                if entry.is_numbered
                else files.open_download_stream(f"{name}/{entry.id}")
            ) as download:
                while block := download.readchunk():
                    write(block)

    def remove(self, name: str, version: int, entry: Entry) -> None:
        query = (
            {"filename": f"{name}_{version}"}
            if entry.is_numbered
            else {"_id": f"{name}/{entry.id}"}
        )
        with self._database(timeout=None) as database:
            for file_id in database.fs.files.distinct("_id", query):
                with suppress(NoFile):
                    GridFSBucket(database).delete(file_id)

    def abort_uploads(self, name: str, before: datetime) -> None:
        ours = {"$regex": f"^{re.escape(name)}/[0-9a-f]{{32}}$"}
        with self._database(timeout=None) as database:
            chunks = database.fs.chunks
            begun = chunks.distinct("files_id", {"files_id": ours})
            for file_id in set(begun) - set(database.fs.files.distinct("_id", {"_id": ours})):
                last = chunks.find_one({"files_id": file_id}, {"_id": True}, sort=[("n", -1)])
                if last and last["_id"].generation_time < before:
                    chunks.delete_many({"files_id": file_id})

    @contextmanager
    def _database(self, timeout: float | None = _PROMPT_SECONDS) -> Iterator[Database[Document]]:
        """pymongo's messages can quote the connection string, so none of them is passed on."""
        subject = f"T{self.location[1:]}"
        try:
            database = _client(self._connection_string, os.getpid())[self._database_name]
        except (errors.PyMongoError, ValueError):
            raise StorageError(
                f"{subject} cannot be found. Check mongo_database and mongo_connection_string "
                "(mongodb://user:password@host:port, with the password percent-encoded)."
            ) from None
        try:
            with pymongo.timeout(timeout):
                yield database
        except errors.PyMongoError as error:
            raise StorageError(f"{subject} {_cause(error)}") from None


@cache
def _client(connection_string: str, process_id: int) -> pymongo.MongoClient[Document]:
    """One for each process, because a client does not survive a fork."""
    given = connection_string.lower()
    options = {key: value for key, value in _DEFAULTS.items() if f"{key.lower()}=" not in given}
    # A secondary might not have the version that was just published.
    return pymongo.MongoClient(
        connection_string, connect=False, readPreference="primary", **options
    )


def _cause(error: errors.PyMongoError) -> str:
    kind = type(error).__name__
    match error:
        case errors.OperationFailure() if error.code == _AUTHENTICATION_FAILED:
            return "refused the user name or password. Correct mongo_connection_string."
        case errors.OperationFailure() if error.code == _UNAUTHORISED:
            return "denied access. Name a user with readWrite in mongo_connection_string."
        case NoFile() | CorruptGridFile():
            return "has damaged or missing content. Use another version, or push it again."
        case errors.DocumentTooLarge():
            return "cannot record more versions of this name. Delete old ones with keep_last_n."
        case _ if error.timeout or isinstance(error, errors.ConnectionFailure):
            return (
                f"does not answer ({kind}). "
                "Check mongo_connection_string, the server and the network."
            )
        case errors.OperationFailure():
            return f"failed with code {error.code}: {(error.details or {}).get('errmsg')}"
    return f"could not be used ({kind}). Check mongo_connection_string."
