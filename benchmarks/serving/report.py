"""Turns runs into a Markdown table, with our ratio to each target."""

from collections.abc import Sequence
from statistics import median

from benchmarks.serving.contestants import CONTESTANTS, OURS
from benchmarks.serving.measure import Results, Run
from benchmarks.serving.rows import FLATNESS_TOLERANCE, UNITS, Row, Target


def runs_by_contestant(row: Row, results: Results) -> dict[str, list[Run]]:
    """A row's runs, in the order of `CONTESTANTS`, without those that did not take part."""
    runs = [
        r for r in results.runs if (r.workload, r.connections) == (row.workload, row.connections)
    ]
    grouped = {name: [run for run in runs if run.contestant == name] for name in row.contestants}
    return {name: own for name, own in grouped.items() if own}


def figure(row: Row, runs: Sequence[Run]) -> float:
    """The median over the rounds."""
    return float(median(getattr(run, row.metric) for run in runs))


def spell(row: Row, value: float) -> str:
    return f"{value:.2f}" if row.metric == "median_ms" else f"{value:,.0f}"


def markdown(rows: Sequence[Row], results: Results) -> str:
    """The table, then the notes on audits and pauses."""
    names = [name for name in CONTESTANTS if any(run.contestant == name for run in results.runs)]
    table = [
        [
            "Work",
            "Unit",
            *(CONTESTANTS[name].label for name in names),
            "GreatAI against its target",
        ],
        ["---", "---", *["--:"] * len(names), "---"],
    ]
    for row in rows:
        runs = runs_by_contestant(row, results)
        cells = [_cell(row, runs[name]) if name in runs else "" for name in names]
        verdicts = filter(None, (_verdict(row, target, runs) for target in row.targets))
        table.append([row.title, UNITS[row.metric], *cells, "; ".join(verdicts)])
    lines = [f"| {' | '.join(cells)} |" for cells in table] if rows else []
    notes = _flatness(results.memory_mb_by_requests) + results.notes
    return "\n".join([*lines, "", *(f"- {note}" for note in notes)])


def _cell(row: Row, runs: Sequence[Run]) -> str:
    failed = sum(run.failed for run in runs)
    return spell(row, figure(row, runs)) + (f" ({failed:,} failed)" if failed else "")


def _verdict(row: Row, target: Target, runs: dict[str, list[Run]]) -> str | None:
    compared = [OURS, *target.peers]
    if any(name not in runs for name in compared):
        return None
    best = max if row.more_is_better else min
    baseline = target.constant or best(figure(row, runs[name]) for name in target.peers)
    if not baseline or any(run.failed for name in compared for run in runs[name]):
        return f"**void** against {target.baseline_name}, because requests failed"
    ratio = figure(row, runs[OURS]) / baseline
    if target.ratio is None:
        return f"{ratio:.2f} times {target.baseline_name}"
    bound = f"{'at least' if row.more_is_better else 'at most'} {target.ratio:g}"
    outcome = _outcome(row.meets(ratio, target.ratio))
    return f"{ratio:.2f} times {target.baseline_name} ({bound}: {outcome})"


def _flatness(memory_mb_by_requests: dict[int, float]) -> list[str]:
    if not memory_mb_by_requests:
        return []
    (few, early), (many, late) = memory_mb_by_requests.items()
    change = late / early - 1
    return [
        f"GreatAI's memory: {early:.1f} MB after {few:,} requests, {late:.1f} MB after {many:,}; "
        f"{change:+.1%} (within {FLATNESS_TOLERANCE:.0%}: "
        f"{_outcome(abs(change) <= FLATNESS_TOLERANCE)})."
    ]


def _outcome(is_met: bool) -> str:
    return "met" if is_met else "**missed**"
