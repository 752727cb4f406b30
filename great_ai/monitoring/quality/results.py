"""What `Monitor.quality` answers with. A result is shared, so do not change it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from great_ai.monitoring.scores.results import (
    Calibration,
    ConfusionMatrix,
    OutputKind,
    RocCurve,
    Score,
)

MISSING = "(missing)"
"""The segment of the calls that have no value."""


@dataclass(frozen=True, kw_only=True)
class ScoreAtTime(Score):
    """The score of the predictions made in the bucket that begins at `start`."""

    start: datetime


@dataclass(frozen=True, kw_only=True)
class ScoreOfVersion(Score):
    """The score of the predictions that used `models`, which are pairs of key and version."""

    models: tuple[tuple[str, int], ...]


@dataclass(frozen=True, kw_only=True)
class Errors:
    """How far off a regressor's answers were. Failed calls are not among them.

    Attributes:
        expected: The feedback of at most a thousand calls, spread evenly over all.
        predicted: Their outputs.
        middles: For each bar of a histogram of all the errors, the output less the feedback.
        counts: The calls in each bar. The outermost bars take those beyond them too.
    """

    expected: list[float]
    predicted: list[float]
    middles: list[float]
    counts: list[int]


@dataclass(frozen=True, kw_only=True)
class Details:
    """What only plots need.

    Attributes:
        over_time: Equal stretches, oldest first, the empty ones included.
        bucket_width: How long each is.
        confusion: For labels, unless hardly any of them repeats.
        calibration: For probabilities.
        roc: Likewise.
        errors: For amounts.
    """

    over_time: list[ScoreAtTime]
    bucket_width: timedelta
    confusion: ConfusionMatrix | None
    calibration: Calibration | None
    roc: list[RocCurve]
    errors: Errors | None


@dataclass(frozen=True, kw_only=True)
class Quality(Score):
    """How all the online predictions of a period compare with the feedback that they got.

    Attributes:
        kind: What the outputs are, which decides the metrics. `None` without feedback.
        with_feedback: How many predictions have feedback.
        by_version: By a name such as `paper-field:3`, or `no model`, in order of version.
        by_segment: By the value of the path that was asked for, if one was.
        values_in_other: How many values were too rare for a segment of their own.
        details: If they were asked for, and there is feedback.
        ratings: How many predictions have a rating.
        mean_rating: From 0 to 1, or `None` without ratings.
    """

    kind: OutputKind | None = None
    with_feedback: int = 0
    by_version: dict[str, ScoreOfVersion] = field(default_factory=dict)
    by_segment: dict[str, Score] = field(default_factory=dict)
    values_in_other: int = 0
    details: Details | None = None
    ratings: int = 0
    mean_rating: float | None = None

    @property
    def unfit(self) -> int:
        """How much feedback does not fit its output, and so is not in `samples`."""
        return self.with_feedback - self.samples
