"""Counts, errors and latencies of a function's calls."""

from bisect import bisect_left
from collections import Counter
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from great_ai.monitoring.results import Calls, Latency, Traffic
from great_ai.monitoring.sampling import Reader
from great_ai.tracing.documents import Document
from great_ai.tracing.tags import CACHED, Status
from great_ai.tracing.trace import timestamp

_SAMPLE_SIZE = 3000
_FROM_EACH_SLICE = 10


class _Call(NamedTuple):
    bucket: int
    milliseconds: float
    status: Status
    was_cached: bool


def measure_traffic(reader: Reader, period: timedelta | None) -> Traffic:
    query = replace(reader.online(period), attachments="none")
    timeline = reader.timeline(query)

    def to_call(document: Document) -> _Call:
        return _Call(
            timeline.bucket_of(document["created"]),
            document["original_execution_time_ms"],
            document["status"],
            document["is_cached"],
        )

    sample = reader.sample(query, timeline, to_call, size=_SAMPLE_SIZE, at_least=_FROM_EACH_SLICE)
    counts: Counter[int] = Counter()
    hits: Counter[int] = Counter()
    if sample.slices:
        spans: dict[int, tuple[str | None, str | None]] = {}
        for part, size in sample.slices:
            bucket = timeline.bucket_of(part.since or timestamp(timeline.start))
            counts[bucket] += size
            spans[bucket] = (spans[bucket][0] if bucket in spans else part.since, part.until)
        for bucket, (since, until) in spans.items():
            cached = replace(query, tags=(CACHED, *query.tags), since=since, until=until)
            hits[bucket] = min(reader.traces.count(cached), counts[bucket])
    else:
        counts.update(call.bucket for call in sample.rows)
        hits.update(call.bucket for call in sample.rows if call.was_cached)

    weighted = list(zip(sample.rows, sample.weights, strict=True))
    by_bucket: list[list[tuple[_Call, float]]] = [[] for _ in timeline.starts]
    for call, weight in weighted:
        by_bucket[call.bucket].append((call, weight))
    return Traffic(
        overall=_summarise(timeline.start, weighted, sample.total, hits.total()),
        buckets=[
            _summarise(start, by_bucket[i], counts[i], hits[i])
            for i, start in enumerate(timeline.starts)
        ],
        bucket_width=timeline.width,
        traces_read=len(sample.rows),
        is_sampled=sample.is_partial,
        computed=reader.now,
    )


def _summarise(start: datetime, calls: list[tuple[_Call, float]], count: int, hits: int) -> Calls:
    scale = count / sum(weight for _, weight in calls) if calls else 0

    def estimate(*statuses: Status) -> int:
        return round(scale * sum(weight for call, weight in calls if call.status in statuses))

    answered = [(call.milliseconds, weight) for call, weight in calls if call.status == "ok"]
    return Calls(
        start=start,
        count=count,
        cache_hits=hits,
        errors=estimate("failed", "refused"),
        refused=estimate("refused"),
        cancelled=estimate("cancelled"),
        latency=_latency(sorted(answered)),
    )


def _latency(ordered: list[tuple[float, float]]) -> Latency | None:
    if not ordered:
        return None
    so_far = list(accumulate(weight for _, weight in ordered))
    p50, p95, p99 = (ordered[bisect_left(so_far, so_far[-1] * p / 100)][0] for p in (50, 95, 99))
    return Latency(p50=p50, p95=p95, p99=p99)
