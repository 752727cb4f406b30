"""The bounds on what a service accepts and stores."""

from dataclasses import dataclass, fields
from math import ceil
from sys import maxsize


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The bounds on what a service accepts and stores. Pass one to `configure`.

    Attributes:
        max_body_bytes: A larger request gets 413.
        max_json_depth: A request that nests deeper gets 422.
        max_queued: How many predictions may wait in a worker. Further ones get 503.
        timeout_seconds: A prediction that takes longer, waiting included, gets 504.
        max_value_bytes: A larger argument, metric or output is stored as its size and SHA-256.
            Larger ground truth or feedback is refused.
        max_take: The most traces that one `POST /traces` returns.
    """

    max_body_bytes: int = 32 * 2**20
    max_json_depth: int = 64
    max_queued: int = 1024
    timeout_seconds: float = 300
    max_value_bytes: int = 2**20
    max_take: int = 10_000

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not value > 0:
                raise ValueError(f"Limits.{field.name} must be a positive number, not {value!r}.")
            if field.type is int:  # a count may be written as 1e6, or as infinity
                object.__setattr__(self, field.name, ceil(min(value, maxsize)))
