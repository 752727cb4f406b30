"""The store that several machines share. pymongo is imported when a driver is made."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from great_ai.large_file import LargeFileBase, LargeFileMongo
from great_ai.tracing.driver import CollectionDriver


class MongoDbDriver(CollectionDriver):
    """Traces in the collection `traces` of a MongoDB database, which several machines can share.

    Give it `mongo_connection_string` and `mongo_database`, through `configure_credentials`,
    `configure_credentials_from_file` or a `mongo.ini` in the working directory.

    Raises:
        ValueError: It has no credentials.
    """

    is_production_ready = True

    _credentials: ClassVar[dict[str, str] | None] = None
    _required_keys = LargeFileMongo._required_keys
    _optional_keys = LargeFileMongo._optional_keys

    if TYPE_CHECKING:

        @classmethod
        def configure_credentials(cls, **credentials: object) -> None:
            """Say where the database is. The case of keys does not matter."""

        @classmethod
        def configure_credentials_from_file(
            cls, secrets: str | os.PathLike[str] | Mapping[str, str]
        ) -> None:
            """Read the keys of `configure_credentials` from a path or a `ConfigFile`."""

    else:
        configure_credentials = vars(LargeFileBase)["configure_credentials"]
        configure_credentials_from_file = vars(LargeFileBase)["configure_credentials_from_file"]

    def __init__(self) -> None:
        from great_ai.tracing.mongo.collection import MongoCollection

        if self._credentials is None:
            raise ValueError(
                f"MongoDbDriver has no credentials. Give {' and '.join(self._required_keys)} to "
                "MongoDbDriver.configure_credentials(...), or put them in mongo.ini."
            )
        self._collection = MongoCollection(
            self._credentials["mongo_connection_string"], self._credentials["mongo_database"]
        )
