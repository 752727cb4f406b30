"""What the tests of one feature give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from great_ai.monitoring.drift.results import Share
from great_ai.monitoring.drift.significance import Numbers

Marker: TypeAlias = Callable[[Sequence[Any]], Numbers]
"""Gives a number above 0 for each value of the sort that became more common: the higher, the
better it shows the change."""


class Finding(NamedTuple):
    """The result of one test, with the sort of value that it finds more of in recent calls."""

    p_value: float
    effect: float
    """The share of the traffic that has moved."""
    description: str
    """Follows the word "calls"."""
    mark: Marker
    usual: float | None = None
    """The share of that sort without drift, if it is not simply its share in the reference."""
    tells_when: bool = True
    """False if `mark` is fitted to the recent calls so closely that they stand out in any case."""


class Bars(NamedTuple):
    names: list[str]
    counts: Numbers
    """A row for the reference, and one for the recent calls."""


@dataclass(frozen=True)
class Checked:
    bars: Bars
    findings: list[Finding]
    """Those that are easiest to read come first. Empty with too few values."""
    new_values: list[Share] = field(default_factory=list)
    gained_words: list[Share] = field(default_factory=list)
    lost_words: list[Share] = field(default_factory=list)
