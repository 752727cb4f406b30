"""One call on its way through a wrapped function, and how it ended."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from great_ai.errors import ArgumentTypeError, ArgumentValidationError, MissingArgumentError
from great_ai.prediction.context import Context
from great_ai.tracing.trace import new_identity
from great_ai.values.encoding import Json

CacheKey = tuple[int, str]


@dataclass(slots=True)
class Outcome:
    output: Any = None
    encoded_output: Json = None
    error: BaseException | None = None
    logged: dict[str, Any] = field(default_factory=dict)
    models: tuple[tuple[str, int], ...] = ()
    milliseconds: float | None = None
    """How long the function ran, if it ran for this call."""
    has_secrets: bool = False
    is_cached: bool = False
    reusable: "Outcome | None" = None
    """A copy for the cache, made before anybody could change the output."""
    output_bytes: int = 0

    @property
    def is_refusal(self) -> bool:
        """Whether the caller is to blame. A wrong type met inside the function is its own bug."""
        if isinstance(self.error, ArgumentTypeError | MissingArgumentError):
            return self.milliseconds is None
        return isinstance(self.error, ArgumentValidationError)


class Call:
    __slots__ = ("arguments", "began", "context", "created", "key", "logged", "outcome", "trace_id")

    def __init__(self, context: Context) -> None:
        self.context = context
        self.trace_id, self.created = new_identity()
        self.began = perf_counter()
        self.arguments: dict[str, Any] = {}
        self.logged: dict[str, Any] = {}
        self.key: CacheKey | None = None
        self.outcome: Outcome | None = None
