"""Reading a bounded number of traces that stand for all that a query matches."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from typing import Generic, NamedTuple, TypeVar

from great_ai.monitoring.timeline import Timeline, moment
from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import Document
from great_ai.tracing.query import Query, SortBy
from great_ai.tracing.tags import ONLINE
from great_ai.tracing.trace import timestamp
from great_ai.utilities.iterables import chunk

T = TypeVar("T")

NEWEST_FIRST = (SortBy("created", "desc"),)

_SLICES_A_BUCKET = 3
_SLICES_OF_ALL = 100
_CROWDED_SHARE = 0.1
_DEEPEST_SPLIT = 2
_TICK = timedelta(microseconds=1)
_BUDGET_SECONDS = 0.4
_ALWAYS_READ = 100
_FEWEST_READ = 40
_FETCHED_AT_ONCE = 20
_MOST_FETCHED = 1000


class Slice(NamedTuple):
    """A stretch of time within one bucket, and exactly how many traces it holds."""

    query: Query
    size: int


@dataclass(frozen=True)
class Sample(Generic[T]):
    """Rows, each with the number of traces that it stands for. `slices` is empty for a census."""

    rows: list[T]
    weights: list[float]
    total: int
    slices: list[Slice]

    @property
    def is_partial(self) -> bool:
        return len(self.rows) < self.total


class Budget:
    """Ends the reading early where traces are large, such as those of images or tables."""

    def __init__(self) -> None:
        self._deadline = time.thread_time() + _BUDGET_SECONDS
        self._read = 0

    def allows_another(self) -> bool:
        self._read += 1
        return self._read <= _ALWAYS_READ or time.thread_time() < self._deadline


def within_budget(documents: Iterable[Document]) -> Iterator[Document]:
    """Ends early where traces are large, such as those of images or tables."""
    deadline = time.thread_time() + _BUDGET_SECONDS
    for count, document in enumerate(documents, 1):
        yield document
        if count >= _FEWEST_READ and time.thread_time() > deadline:
            return


class Reader:
    """One function's view of a store.

    Args:
        is_indexed: False for a store that reads all of its traces to answer any query. One pass
            over it is cheaper than a sample.
    """

    def __init__(self, traces: Collection, function: str, *, is_indexed: bool) -> None:
        self.traces, self.function, self._is_indexed = traces, function, is_indexed
        self.now = datetime.now(UTC)

    def online(self, period: timedelta | None = None, *, has_feedback: bool | None = None) -> Query:
        """The query for the function's own predictions."""
        since = None if period is None else self.now - period
        return Query.of(tags=(self.function, ONLINE), since=since, has_feedback=has_feedback)

    def uniform(self, query: Query, size: int) -> Iterator[Document]:
        """Up to `size` of the matches, each as likely as any other.

        They come in a mixed order, so those that are read before a budget ends are uniform too.
        """
        trace_ids = self.traces.sample_ids(query, size)
        # Traces may be large, but a store without an index reads all of itself for each fetch.
        at_once = _FETCHED_AT_ONCE if self._is_indexed else _MOST_FETCHED
        for part in chunk(trace_ids, at_once):
            fetched = self.traces.fetch_many(part, query.attachments)
            by_id = {document["trace_id"]: document for document in fetched}
            yield from (by_id[trace_id] for trace_id in part if trace_id in by_id)

    def timeline(self, query: Query) -> Timeline:
        return Timeline(moment(query.since) if query.since else self._end(query), self.now)

    def sample(
        self,
        query: Query,
        timeline: Timeline,
        to_row: Callable[[Document], T],
        *,
        size: int,
        at_least: int = 0,
    ) -> Sample[T]:
        """Every match if there are at most `size`, and else about that many.

        The period is cut into slices, which are counted by index and read in proportion.

        Args:
            at_least: How many to read of each slice, however small its share. With 0, the rows
                stand for the whole without their weights.
        """
        if not self._is_indexed or not any(self.traces.select(replace(query, skip=size, take=1))):
            rows, budget = [], Budget()
            for document in self.traces.select(query):
                if self._is_indexed and not budget.allows_another():
                    break
                rows.append(to_row(document))
            else:
                return Sample(rows, [1.0] * len(rows), len(rows), [])
            size, at_least = len(rows) // 2, min(at_least, 1)

        slices = self._slices(query, timeline.cuts(_SLICES_A_BUCKET))
        total = sum(each.size for each in slices)
        slices = [part for each in slices for part in self._uncrowded(each, total)]
        return self._read(slices, to_row, size, at_least)

    def _read(
        self, slices: list[Slice], to_row: Callable[[Document], T], size: int, at_least: int
    ) -> Sample[T]:
        total = sum(each.size for each in slices)
        marks = [0, *(round(size * n / total) for n in accumulate(each.size for each in slices))]
        quotas = [max(high - low, at_least) for low, high in pairwise(marks)]
        plan = [(each, quota) for each, quota in zip(slices, quotas, strict=True) if quota]
        # In a mixed order, so that the slices read before the budget ends span the period.
        random.Random(0).shuffle(plan)
        budget = Budget()
        rows: list[T] = []
        weights: list[float] = []
        for each, quota in plan:
            if not budget.allows_another():
                break
            read = [to_row(d) for d in self.traces.select(replace(each.query, take=quota))]
            rows += read
            weights += [each.size / len(read) for _ in read]
        return Sample(rows, weights, total, slices)

    def _slices(self, query: Query, cuts: list[datetime]) -> list[Slice]:
        starts = [query.since, *map(timestamp, cuts)]
        ends = [*(timestamp(cut - _TICK) for cut in cuts), query.until]
        parts = [replace(query, since=a, until=b) for a, b in zip(starts, ends, strict=True)]
        return [Slice(part, size) for part in parts if (size := self.traces.count(part))]

    def _uncrowded(self, whole: Slice, total: int, depth: int = 0) -> Iterator[Slice]:
        """A burst is cut finer, or its first moment would stand for all of it."""
        if whole.size <= total * _CROWDED_SHARE or depth == _DEEPEST_SPLIT:
            yield whole
            return
        first, last = self._end(whole.query), self._end(replace(whole.query, sort=NEWEST_FIRST))
        count = round(_SLICES_OF_ALL * whole.size / total)
        cuts = {first + (last - first) * i / count for i in range(1, count)}
        for part in self._slices(whole.query, sorted(cut for cut in cuts if cut > first)):
            yield from self._uncrowded(part, total, depth + 1)

    def _end(self, query: Query) -> datetime:
        found = list(self.traces.select(replace(query, take=1)))
        return moment(found[0]["created"]) if found else self.now
