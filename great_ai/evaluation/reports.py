"""What an evaluation, and a comparison of two, answer with."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An example on which the function raised, or whose input it refused."""

    trace_id: str
    error: str


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """How a function did on stored ground truth.

    Attributes:
        metrics: The scores by name.
        samples: How many examples they come from, the failures included.
        failures: The examples on which the function raised. Each is scored as a wrong answer.
        skipped: Examples that were not run, because an argument was unlogged or not stored whole.
        unfit: Examples that were not scored, because the expected value does not fit the output.
        models: The versions that were used, such as `paper-field:3`.
        intervals: The 95% interval of each score that has one, as its low and high end.
        problems: Why a metric has no score, such as the error that one of your own raised.
        uncounted: How many of the samples a metric does not count, for each that leaves any out.
    """

    metrics: dict[str, float]
    samples: int
    failures: list[Failure] = field(repr=False)
    skipped: int
    unfit: int
    models: list[str]
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    uncounted: dict[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.4g}" for name, value in self.metrics.items())
        counts = {"failed": len(self.failures), "skipped": self.skipped, "unfit": self.unfit}
        notes = "".join(f", {count} {what}" for what, count in counts.items() if count)
        notes += "".join(f", no {name}" for name in self.problems)
        return f"<Evaluation {scores} on {self.samples} examples{notes}>"


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The candidate's metric minus the baseline's, with a 95% paired bootstrap interval.

    A user's own metric is `higher` or `lower`, since only they know which way is better.
    """

    value: float
    low: float
    high: float
    verdict: Literal["better", "worse", "higher", "lower", "unclear"]


@dataclass(frozen=True, kw_only=True)
class Change:
    """An example that the two versions answer differently. The values are as HTTP shows them."""

    trace_id: str
    verdict: Literal["better", "worse", "different"]
    input: Any
    expected: Any
    baseline: Any
    candidate: Any


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Two evaluations on the same examples. The changes for the worse come first."""

    candidate: Evaluation
    baseline: Evaluation
    differences: dict[str, Difference]
    changes: list[Change]
