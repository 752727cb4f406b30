"""What a measurement of drift answers with. A result is shared, so do not change it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple, TypeAlias

DriftStatus: TypeAlias = Literal["ok", "drift", "not_enough_data"]
FeatureKind: TypeAlias = Literal["number", "category", "text", "vector"]

FEWEST_SAMPLES = 30
SIGNIFICANCE = 0.025
"""The most that the chance of any false alarm may be, over all the features together."""
REPEATED_SIGNIFICANCE = 1e-5
"""The same for an alert, which looks thousands of times a day."""
SMALLEST_EFFECT = 0.1


class Share(NamedTuple):
    """The share of the examples that have a value, or a word, on each side."""

    name: str
    reference: float
    recent: float


class ExampleCall(NamedTuple):
    trace_id: str
    created: str
    value: str | None
    """The feature's value, cut short. `None` if it is missing, or is a vector."""


class Stretch(NamedTuple):
    """Some calls that followed each other, and the share of them that a change describes."""

    start: datetime
    end: datetime
    calls: int
    share: float


@dataclass(frozen=True, kw_only=True)
class Distribution:
    """One side of a feature's comparison.

    Attributes:
        samples: The traces that were looked at.
        missing: The share of those without a value.
        shares: The share of those in each of the feature's `bins`. With `missing` they sum to 1.
    """

    samples: int
    missing: float
    shares: list[float]


@dataclass(frozen=True, kw_only=True)
class Change:
    """What has become more common in a feature. Without drift, chance may explain it.

    Attributes:
        description: Which calls it is about, such as `with a value above 5.2`.
        usual: Their share in the reference.
        over_time: Their share in traffic, oldest first, if that was asked for.
        began: When that share rose, if `over_time` shows one clear rise.
    """

    description: str
    usual: float
    over_time: list[Stretch] = field(default_factory=list)
    began: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class FeatureDrift:
    """One feature, or the output, in recent traffic against the reference.

    Attributes:
        status: `drift` takes both a small `p_value` and a `score` of at least 0.1.
        score: The effect size from 0 to 1: the share of the traffic that has moved.
        p_value: Adjusted for the number of features. Like `score`, `None` without enough data.
        kind: What the values are compared as.
        is_output: Whether it describes the output and not an argument.
        is_against_first_calls: Training data has nothing like it, so the model's first calls
            are the reference.
        bins: The name of each bar of a plot: a category, or a range of numbers. A text's bars
            are of its length, and a vector's of its distance from the centre.
        change: `None` without enough data.
        new_values: The commonest categories that the reference never had. This and the rest
            are empty unless the feature has drifted.
        gained_words: The words that have become more common, the clearest first.
        lost_words: Those that have become rarer.
        examples: Recent calls that show the change best.
    """

    status: DriftStatus
    score: float | None
    p_value: float | None
    kind: FeatureKind
    is_output: bool
    is_against_first_calls: bool
    bins: list[str]
    reference: Distribution
    recent: Distribution
    change: Change | None = None
    new_values: list[Share] = field(default_factory=list)
    gained_words: list[Share] = field(default_factory=list)
    lost_words: list[Share] = field(default_factory=list)
    examples: list[ExampleCall] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Drift:
    """Recent online calls against a reference.

    Attributes:
        features: By a name such as `title`, `patient.age` or `output`; the output comes last.
        left_alone: The ids, dates and the like, which are meant not to be watched, with the reason.
        out_of_reach: What might have drifted but could not be looked at, with the reason.
        features_left_out: How many more there are than the 100 that are watched.
        reference: The `train` ground truth, or else the earliest traffic.
        reference_samples: How many of its traces were read.
        recent_samples: How many recent calls were, at most 500.
        repeats: How many of those only repeat an input within a burst, and do not count.
        calls_needed: How many more calls it takes, at least, before anything is compared.
        recent_since: When the oldest of the recent calls was made.
        is_sampled: Whether the reference is a sample of more ground truth.
        computed: When the store was read.
    """

    features: dict[str, FeatureDrift]
    left_alone: dict[str, str]
    out_of_reach: dict[str, str]
    features_left_out: int
    reference: Literal["train", "earliest_traffic"]
    reference_samples: int
    recent_samples: int
    repeats: int
    calls_needed: int
    recent_since: str | None
    is_sampled: bool
    computed: datetime

    @property
    def judged(self) -> list[str]:
        """The names of the features that had enough data."""
        return [name for name, each in self.features.items() if each.status != "not_enough_data"]

    @property
    def drifted(self) -> list[str]:
        """The names of the features that have drifted."""
        return [name for name, each in self.features.items() if each.status == "drift"]

    @property
    def surely_drifted(self) -> list[str]:
        """Those that chance does not explain even to somebody who looks all day."""
        p_values = {name: self.features[name].p_value or 0 for name in self.drifted}
        return [name for name, p_value in p_values.items() if p_value < REPEATED_SIGNIFICANCE]
