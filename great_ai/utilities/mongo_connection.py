"""pymongo's clients, and MongoDB's failures in plain words, for files and traces alike."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import pymongo
from gridfs.errors import CorruptGridFile, NoFile
from pymongo import errors
from pymongo.database import Database

from great_ai.errors import StorageError

_PROMPT_SECONDS = 5
_DEFAULTS: dict[str, Any] = {"serverSelectionTimeoutMS": 5_000, "socketTimeoutMS": 60_000}
_UNAUTHORISED, _AUTHENTICATION_FAILED = 13, 18
_HOST = r"(?:\[[^\]]*\]|[^:,]*)(?::\d+)?"


class MongoConnection:
    """One database, which is first contacted when it is used.

    Args:
        connection_string: A `mongodb://` or `mongodb+srv://` address.
        database: The database's name.
        remedy_for_damage: What to do about a GridFS file that is missing or damaged.
    """

    def __init__(self, connection_string: str, database: str, remedy_for_damage: str) -> None:
        hosts = _hosts_of(connection_string)
        self.location = f"the MongoDB database {database}" + (f" at {hosts}" if hosts else "")
        self._connection_string = connection_string
        self._database_name = database
        self._remedy_for_damage = remedy_for_damage

    @contextmanager
    def database(
        self, timeout: float | None = _PROMPT_SECONDS
    ) -> Iterator[Database[dict[str, Any]]]:
        """pymongo's messages can quote the connection string, so none of them is passed on."""
        subject = f"T{self.location[1:]}"
        try:
            # A secondary might not have what was just written.
            database = _client(self._connection_string, os.getpid()).get_database(
                self._database_name, read_preference=pymongo.ReadPreference.PRIMARY
            )
        except (errors.PyMongoError, ValueError):
            raise StorageError(
                f"{subject} cannot be found. Check mongo_database and mongo_connection_string "
                "(mongodb://user:password@host:port, with the password percent-encoded)."
            ) from None
        try:
            with pymongo.timeout(timeout):
                yield database
        except (NoFile, CorruptGridFile):
            raise StorageError(
                f"{subject} has damaged or missing content. {self._remedy_for_damage}"
            ) from None
        except errors.PyMongoError as error:
            raise StorageError(f"{subject} {_cause(error)}") from None


def _hosts_of(connection_string: str) -> str:
    without_options = re.sub(r"\?\w+=.*", "", connection_string)
    hosts = without_options.partition("://")[2].rpartition("@")[2].partition("/")[0]
    # A password that is not percent-encoded can end up where the port belongs.
    return hosts if re.fullmatch(rf"{_HOST}(?:,{_HOST})*", hosts) else ""


@cache
def _client(connection_string: str, process_id: int) -> pymongo.MongoClient[dict[str, Any]]:
    """One for each process, because a client does not survive a fork."""
    given = connection_string.lower()
    options = {key: value for key, value in _DEFAULTS.items() if f"{key.lower()}=" not in given}
    return pymongo.MongoClient(connection_string, connect=False, **options)


def _cause(error: errors.PyMongoError) -> str:
    kind = type(error).__name__
    match error:
        case errors.OperationFailure() if error.code == _AUTHENTICATION_FAILED:
            return "refused the user name or password. Correct mongo_connection_string."
        case errors.OperationFailure() if error.code == _UNAUTHORISED:
            return "denied access. Name a user with readWrite in mongo_connection_string."
        case _ if error.timeout or isinstance(error, errors.ConnectionFailure):
            return (
                f"does not answer ({kind}). "
                "Check mongo_connection_string, the server and the network."
            )
        case errors.OperationFailure():
            return f"failed with code {error.code}: {(error.details or {}).get('errmsg')}"
    return f"could not be used ({kind}). Check mongo_connection_string."
