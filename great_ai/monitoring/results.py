"""What a `Monitor` answers with. Times are in UTC. A result is shared, so do not change it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from great_ai.monitoring.quality.results import Quality as Quality


@dataclass(frozen=True, kw_only=True)
class Latency:
    """Percentiles of the time that successful calls took, cache hits included, in milliseconds."""

    p50: float
    p95: float
    p99: float


@dataclass(frozen=True, kw_only=True)
class Calls:
    """The calls of a stretch of time.

    Attributes:
        start: When the stretch begins.
        count: All calls. Always exact.
        cache_hits: Those answered from the cache. Always exact.
        errors: Those that failed or were refused. An estimate when the result is sampled.
        refused: The errors that were refusals of bad input.
        cancelled: Those whose caller left, which are no errors.
        latency: `None` when no call succeeded.
    """

    start: datetime
    count: int
    cache_hits: int
    errors: int
    refused: int
    cancelled: int
    latency: Latency | None


@dataclass(frozen=True, kw_only=True)
class Traffic:
    """A function's online calls over a period.

    Attributes:
        overall: The whole period.
        buckets: At most 40 equal stretches, oldest first, the empty ones included.
        bucket_width: How long each is.
        traces_read: How many traces the errors and latencies come from.
        is_sampled: Whether that is fewer than there are.
        computed: When the store was read.
    """

    overall: Calls
    buckets: list[Calls]
    bucket_width: timedelta
    traces_read: int
    is_sampled: bool
    computed: datetime
