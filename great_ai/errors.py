"""The errors that callers catch."""

from collections.abc import Sequence
from typing import TypedDict


class Problem(TypedDict):
    """One thing that is wrong with an input, and where."""

    loc: list[str | int]
    msg: str
    type: str


class GreatAIError(Exception):
    """The base of every error that GreatAI defines."""


class ArgumentValidationError(GreatAIError, ValueError):
    """An argument was refused. Raise it in a wrapped function to answer with a 422."""


class InvalidInputError(ArgumentValidationError):
    """A refusal that knows which fields are at fault."""

    def __init__(self, message: str, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


class ArgumentTypeError(InvalidInputError, TypeError):
    """An argument does not fit its parameter's annotation."""


class MissingArgumentError(GreatAIError, TypeError):
    """A required argument was not given."""


class WrongDecoratorOrderError(GreatAIError):
    """`@GreatAI.create` must stand above `@parameter` and `@use_model`."""


class RemoteCallError(GreatAIError):
    """A call to another GreatAI service failed."""


class StorageError(GreatAIError):
    """A store is unreachable, refuses us, or holds something damaged."""


class UnsupportedError(GreatAIError):
    """The trace store cannot do what was asked of it."""


class UnavailableError(GreatAIError):
    """A served function takes no call just now. A later one may succeed."""


class DeadlineError(TimeoutError):
    """A served call's time limit has passed. A timeout of the user's own code is not this."""
