"""What `Monitor.estimate` answers with. A result is shared, so do not change it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum

from great_ai.monitoring.scores.results import Score

FEWEST_LABELLED = 30


class Obstacle(Enum):
    """Why there is no estimate, in words for the function's owner."""

    NO_CALLS = "There is no prediction without feedback in this period."
    NO_CONFIDENCE = (
        "It takes outputs that say how sure they are: a ProbabilityOutput, a dict of "
        "probabilities, a float from 0 to 1, or a label with a confidence."
    )
    FEW_LABELS = (
        f"It takes feedback on {FEWEST_LABELLED} predictions of each model version, to learn what "
        "that version's confidence is worth."
    )
    SAME_CONFIDENCE = "The confidence is always the same, so it says nothing about any prediction."


@dataclass(frozen=True, kw_only=True)
class EstimateAtTime(Score):
    """The estimate for the predictions made in the bucket that begins at `start`."""

    start: datetime


@dataclass(frozen=True, kw_only=True)
class Estimate(Score):
    """The likely score of a period's predictions that have no feedback.

    Attributes:
        unlabelled: How many such predictions there are.
        is_sampled: Whether only a uniform sample of them was read.
        left_out: Those that were read, but whose model version or output allows no estimate.
        labelled: How many predictions with feedback, of any time, the calibration comes from.
        over_time: Equal stretches, oldest first, the empty ones included.
        bucket_width: How long each is.
    """

    unlabelled: int
    is_sampled: bool
    left_out: int
    labelled: int
    over_time: list[EstimateAtTime] = field(repr=False)
    bucket_width: timedelta
