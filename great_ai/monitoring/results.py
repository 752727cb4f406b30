"""What a `Monitor` answers with. Times are in UTC. A result is shared, so do not change it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TypeAlias

from great_ai.monitoring.drift.results import Drift as Drift

OutputKind: TypeAlias = Literal["labels", "numbers", "integers", "label_sets", "spans", "other"]
"""`integers` may be classes or amounts, so they are scored both as labels and as numbers."""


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


@dataclass(frozen=True, kw_only=True)
class Score:
    """Metrics by name, the headline one first, and how many predictions they come from.

    A metric that is undefined, as all are without samples, is left out.
    """

    samples: int
    metrics: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class ScoreAtTime(Score):
    """The score of the predictions made in the bucket that begins at `start`."""

    start: datetime


@dataclass(frozen=True, kw_only=True)
class ScoreOfVersion(Score):
    """The score of the predictions that used `models`, which are pairs of key and version."""

    models: tuple[tuple[str, int], ...]


@dataclass(frozen=True, kw_only=True)
class ConfusionMatrix:
    """`counts[i][j]` predictions said `labels[j]` where the feedback says `labels[i]`.

    Past 20 labels the rarest are joined as `(other)`. Failed calls are under `(no answer)`.
    """

    labels: list[str]
    counts: list[list[int]]


@dataclass(frozen=True, kw_only=True)
class Quality(Score):
    """How online predictions compare with the feedback that they got.

    Attributes:
        kind: What the outputs are, which decides the metrics. `None` without feedback.
        unfit: Feedback that was read but does not fit the output. It is not in `samples`.
        confusion: For labels, unless hardly any of them repeats.
        over_time: Equal stretches, oldest first, the empty ones included.
        bucket_width: How long each is.
        by_version: By a name such as `paper-field:3`, or `no model`, in order of version.
        with_feedback: Exactly how many predictions of the period have feedback.
        is_sampled: Whether only some of those were read.
        computed: When the store was read.
    """

    kind: OutputKind | None
    unfit: int
    confusion: ConfusionMatrix | None
    over_time: list[ScoreAtTime]
    bucket_width: timedelta
    by_version: dict[str, ScoreOfVersion]
    with_feedback: int
    is_sampled: bool
    computed: datetime
