"""Draws throughput and latency, for the greeter and the classifier, as four bar charts."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from benchmarks.serving.contestants import CONTESTANTS, OURS
from benchmarks.serving.measure import Results
from benchmarks.serving.report import figure, runs_by_contestant, spell
from benchmarks.serving.rows import ROWS, Row

# With batching on, a lone request sits out a peer's batch timer; the plot shows their better case.
PLOTTED = ("greeter", "classifier", "greeter-latency", "unbatched-latency")


def draw(results: Results, path: Path) -> None:
    """Bars are medians; a line spans the rounds."""
    canvas = Figure(figsize=(10, 6), layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1))
    canvas.suptitle(
        "GreatAI stores a trace of every request; the others store nothing", fontsize=13
    )
    canvas.supxlabel("Bars are medians; lines span the rounds.", fontsize=9, color="dimgray")
    for number, name in enumerate(PLOTTED, start=1):
        _draw_row(canvas.add_subplot(2, 2, number), ROWS[name], results)
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas.savefig(path, dpi=130)


def _draw_row(axes: Axes, row: Row, results: Results) -> None:
    for name, runs in runs_by_contestant(row, results).items():
        label = CONTESTANTS[name].label
        if name in ("fastapi", "mosec") and row.workload == "classifier":
            label += ", no batching"
        values = [getattr(run, row.metric) for run in runs]
        middle = figure(row, runs)
        axes.barh(label, middle, height=0.7, color="#1f6feb" if name == OURS else "#b4bcc6")
        axes.hlines(label, min(values), max(values), color="#24292f", linewidth=1)
        axes.annotate(
            spell(row, middle),
            (max(values), label),
            xytext=(4, 0),
            textcoords="offset points",
            verticalalignment="center",
        )
    meaning = (
        "Requests a second (more is better)"
        if row.more_is_better
        else "Median latency in ms (less is better)"
    )
    axes.set_title(row.title, loc="left", fontsize=11, fontweight="bold")
    axes.set_xlabel(meaning)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.tick_params(left=False)
    axes.spines[["top", "right"]].set_visible(False)
