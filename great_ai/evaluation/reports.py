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
    """

    metrics: dict[str, float]
    samples: int
    failures: list[Failure] = field(repr=False)
    skipped: int
    unfit: int
    models: list[str]

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.4g}" for name, value in self.metrics.items())
        counts = {"failed": len(self.failures), "skipped": self.skipped, "unfit": self.unfit}
        notes = "".join(f", {count} {what}" for what, count in counts.items() if count)
        return f"<Evaluation {scores} on {self.samples} examples{notes}>"


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The candidate's metric minus the baseline's, with a 95% paired bootstrap interval."""

    value: float
    low: float
    high: float
    verdict: Literal["better", "worse", "unclear"]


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
