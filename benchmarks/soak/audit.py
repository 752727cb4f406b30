"""Compares what the clients were told with what the store holds in the end."""

import json
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.soak.disk import Period
from benchmarks.soak.load import Answer, feedback_for
from benchmarks.soak.model import digest_of, factor_of


class StoredTrace(NamedTuple):
    trace_id: str
    number: int | None
    photo_digest: str | None
    output: Any
    versions: list[int]
    feedback: Any


@dataclass
class Audit:
    """Each list holds the ids of answers."""

    stored_once: list[str] = field(default_factory=list)
    lost_on_a_full_disk: list[str] = field(default_factory=list)
    arrived_late: list[str] = field(default_factory=list)
    """A slow write that the service had given up as lost, with the disk full, ended after all."""
    missing: list[str] = field(default_factory=list)
    doubled: list[str] = field(default_factory=list)
    altered: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    whole_photos: list[str] = field(default_factory=list)
    kept_feedback: list[str] = field(default_factory=list)
    lost_feedback: list[str] = field(default_factory=list)


def read_export(path: Path) -> Iterator[StoredTrace]:
    with path.open("rb") as file:
        for line in file:
            trace = json.loads(line)
            values = trace["logged_values"]
            yield StoredTrace(
                trace_id=trace["trace_id"],
                number=values.get("arg:number:value"),
                photo_digest=_digest_of_stored(values.get("arg:photo:value")),
                output=trace["output"],
                versions=[model["version"] for model in trace["models"]],
                feedback=trace["feedback"],
            )


def audit(
    answers: Sequence[Answer], stored: Sequence[StoredTrace], full_periods: Sequence[Period]
) -> Audit:
    trace_with_id = {trace.trace_id: trace for trace in stored}
    copies_of_id = Counter(trace.trace_id for trace in stored)
    # A store's unique index cannot see a call that was stored again under another id.
    copies_of_call = Counter(trace.number for trace in stored)

    result = Audit()
    for answer in answers:
        if not _is_right(answer):
            result.wrong.append(answer.trace_id)

        trace = trace_with_id.get(answer.trace_id)
        if trace is None and _may_be_lost(answer, full_periods):
            result.lost_on_a_full_disk.append(answer.trace_id)
        elif trace is None:
            result.missing.append(answer.trace_id)
        elif copies_of_id[answer.trace_id] > 1 or copies_of_call[answer.number] > 1:
            result.doubled.append(answer.trace_id)
        else:
            result.stored_once.append(answer.trace_id)
            _compare(answer, trace, result)
            _compare_feedback(answer, trace, full_periods, result)
    return result


def _is_right(answer: Answer) -> bool:
    has_right_product = answer.output["product"] == answer.number * factor_of(answer.version)
    return bool(has_right_product and answer.output["photo"] == answer.photo_digest)


def _may_be_lost(answer: Answer, full_periods: Sequence[Period]) -> bool:
    if answer.feedback_status == 202:  # the service has had the trace in its store
        return False
    return any(answer.sent < full.ended and answer.received > full.began for full in full_periods)


def _compare(answer: Answer, trace: StoredTrace, result: Audit) -> None:
    as_answered = (answer.number, answer.photo_digest, answer.output, [answer.version])
    as_stored = (trace.number, trace.photo_digest, trace.output, trace.versions)
    if as_stored != as_answered:
        result.altered.append(answer.trace_id)
    elif answer.photo_digest is not None:
        result.whole_photos.append(answer.trace_id)


def _compare_feedback(
    answer: Answer, trace: StoredTrace, full_periods: Sequence[Period], result: Audit
) -> None:
    if answer.feedback_status == 202 and trace.feedback == feedback_for(answer.number):
        result.kept_feedback.append(answer.trace_id)
    elif answer.feedback_status == 404 and _may_be_lost(answer, full_periods):
        result.arrived_late.append(answer.trace_id)
    elif answer.feedback_status in (202, 404):
        result.lost_feedback.append(answer.trace_id)


def _digest_of_stored(photo: dict[str, Any] | None) -> str | None:
    """A photo that was stored only as its size and hash has no bytes, and so no digest."""
    if photo is None or "base64" not in photo:
        return None
    return digest_of(b64decode(photo["base64"]))
