"""Judges the results, and turns them into a Markdown table."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchmarks.soak.load import Request
from benchmarks.soak.plan import MARGIN_SECONDS, Fault, Plan, Store
from benchmarks.soak.run import Result

MEMORY_TOLERANCE = 0.1


class Row(NamedTuple):
    label: str
    figure: str
    target: str = ""
    is_met: bool = True
    examples: Sequence[str] = ()


def rows_of(result: Result, plan: Plan) -> list[Row]:
    return [
        *_fault_rows(result),
        *_trace_rows(result),
        *_request_rows(result.requests, plan),
        *(_memory_rows(result) if plan.judges_memory else []),
    ]


def markdown(rows_by_store: Mapping[Store, Sequence[Row]]) -> str:
    """The table, and then a line for each miss."""
    table = [
        ["", *(store.value for store in rows_by_store), "Must be"],
        ["---", *["--:"] * len(rows_by_store), "---"],
    ]
    for rows in zip(*rows_by_store.values(), strict=True):
        table.append([rows[0].label, *map(_cell, rows), rows[0].target])
    lines = [f"| {' | '.join(cells)} |" for cells in table]

    for store, store_rows in rows_by_store.items():
        for row in store_rows:
            if not row.is_met:
                examples = " ".join(row.examples[:5])
                lines += ["", f"Missed on {store.value}: {row.label}. {examples}".rstrip()]
    return "\n".join(lines)


def _cell(row: Row) -> str:
    if row.is_met:
        return row.figure
    return f"**{row.figure} (missed)**"


def _fault_rows(result: Result) -> list[Row]:
    return [
        Row("Seconds under load", f"{result.seconds:.0f}"),
        Row("Kills of a worker", str(result.kills["worker"])),
        Row("Kills of the supervisor", str(result.kills["supervisor"])),
        Row("Kills of mongod", str(result.kills["mongod"])),
        Row("Moves of the alias", str(result.faults[Fault.MOVE_ALIAS])),
        Row("Times that the disk was filled", str(result.faults[Fault.FILL_DISK])),
        _some("Old traces deleted by pruning and retention", result.old_traces_deleted),
        _none("Old traces wrongly kept or deleted", result.old_traces_mishandled),
    ]


def _trace_rows(result: Result) -> list[Row]:
    audit = result.audit
    lost = len(audit.lost_on_a_full_disk)
    return [
        Row("Predictions answered", f"{result.answers:,}"),
        _some("Stored exactly once", len(audit.stored_once)),
        Row("Lost while the disk was full", f"{lost:,}"),
        Row(
            "Counted as lost",
            f"{result.counted_as_lost:,}",
            target="at least those",
            is_met=result.counted_as_lost >= lost + len(audit.arrived_late),
        ),
        _none("Missing otherwise", audit.missing),
        _none("Stored twice", audit.doubled),
        _none("Stored otherwise than sent and answered", audit.altered),
        _some("Photos that came back whole", len(audit.whole_photos)),
        _some("Feedback kept", len(audit.kept_feedback)),
        _none("Feedback lost", audit.lost_feedback),
        Row("Model versions that answered", str(result.versions_served)),
        _none("Answers wrong for the version that they name", audit.wrong),
    ]


def _request_rows(requests: Sequence[Request], plan: Plan) -> list[Row]:
    statuses = [request.status for request in requests]
    limit = plan.timeout_seconds + MARGIN_SECONDS
    hung = [str(request) for request in requests if request.seconds > limit]
    unexpected = [str(request) for request in requests if not _has_expected_status(request)]
    return [
        Row("Connections refused or reset", f"{statuses.count(None):,}"),
        Row("Requests that got 503", f"{statuses.count(503):,}"),
        Row("Requests that got 504", f"{statuses.count(504):,}"),
        _none("Requests that got another error", unexpected),
        Row("Slowest request, in seconds", f"{max(request.seconds for request in requests):.1f}"),
        _none(f"Requests that hung past {limit:g} s", hung),
    ]


def _has_expected_status(request: Request) -> bool:
    # Feedback gets 404 if a full disk lost its trace. The audit finds any other 404.
    if request.status == 404:
        return request.path.endswith("/feedback")
    return request.status in (None, 200, 202, 503, 504)


def _memory_rows(result: Result) -> list[Row]:
    before = result.memory_before
    after = result.memory_after
    return [
        Row("The long stretch", f"{result.stretch_seconds:.0f} s, {result.stretch_kills} kills"),
        _growth("The supervisor's MB over it", before.supervisor, after.supervisor),
        _growth("The spared worker's MB over it", before.worker, after.worker),
    ]


def _growth(label: str, before: float, after: float) -> Row:
    growth = after / before - 1
    return Row(
        label,
        f"{before:.1f} to {after:.1f}, {growth:+.1%}",
        target=f"at most {MEMORY_TOLERANCE:+.0%}",
        is_met=growth <= MEMORY_TOLERANCE,
    )


def _none(label: str, offenders: Sequence[str]) -> Row:
    return Row(label, f"{len(offenders):,}", target="0", is_met=not offenders, examples=offenders)


def _some(label: str, count: int) -> Row:
    """For a figure without which other checks would pass by having nothing to look at."""
    return Row(label, f"{count:,}", target="above 0", is_met=count > 0)
