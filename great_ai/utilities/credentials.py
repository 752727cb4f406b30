"""The credentials that a back end's class is given."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar

from great_ai.utilities import inheritance

MONGO_KEYS = ("mongo_connection_string", "mongo_database")


class HasCredentials:
    """A class that is told where its server is. A subclass may be told of another."""

    _credentials: ClassVar[dict[str, str] | None] = None
    _required_keys: ClassVar[tuple[str, ...]] = ()
    _optional_keys: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "_credentials" not in vars(cls):
            name = f"credentials of {cls.__module__}.{cls.__qualname__}"
            inheritance.sources[name] = lambda: vars(cls).get("_credentials")
            if credentials := inheritance.inherited(name):
                cls._credentials = credentials

    @classmethod
    def configure_credentials(cls, /, **credentials: object) -> None:
        """Say where the store is. The case of keys does not matter, and extra keys are ignored."""
        given = {key.lower(): str(value) for key, value in credentials.items() if value}
        if missing := [key for key in cls._required_keys if key not in given]:
            raise ValueError(f"The credentials of {cls.__name__} lack {' and '.join(missing)}.")
        known = cls._required_keys + cls._optional_keys
        cls._credentials = {key: given[key] for key in known if key in given} or None

    @classmethod
    def configure_credentials_from_file(
        cls, secrets: str | os.PathLike[str] | Mapping[str, str]
    ) -> None:
        """Read the keys of `configure_credentials` from a path or a `ConfigFile`."""
        from great_ai.utilities.config_file import ConfigFile

        values = secrets if isinstance(secrets, Mapping) else ConfigFile(secrets)
        try:
            cls.configure_credentials(**values)
        except ValueError as error:
            raise ValueError(f"{error} Check {getattr(values, 'path', 'the keys')}.") from None
