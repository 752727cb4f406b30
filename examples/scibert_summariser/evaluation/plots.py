"""The evaluation's two pictures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

CLASSES = ("Other", "Highlight")


def plot_confusion(confusion: list[list[int]], model: str, file: Path) -> None:
    """Counts and their share of all sentences, shaded by their share of the row."""
    counts = np.array(confusion)
    shades = counts / counts.sum(axis=1, keepdims=True).clip(1)
    figure = Figure((4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shades, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shades[row, column] > 0.6 else "black"
        text = f"{count:,}\n{count / counts.sum():.1%}"
        axes.text(column, row, text, ha="center", va="center", color=colour)
    axes.set_xticks([0, 1], CLASSES)
    axes.set_yticks([0, 1], CLASSES)
    axes.set(xlabel="Predicted", ylabel="Labelled")
    figure.suptitle(model, fontsize="medium", parse_math=False)
    figure.savefig(file, dpi=130)


def plot_grades(shares_by_grade: dict[str, list[float]], model: str, file: Path) -> None:
    """A histogram for each grade, all on the same scales."""
    largest = max(0.01, *(share for shares in shares_by_grade.values() for share in shares))
    figure = Figure((6, 6), layout="constrained")
    rows = figure.subplots(len(shares_by_grade), sharex=True, sharey=True)
    for axes, (grade, shares) in zip(rows, sorted(shares_by_grade.items()), strict=True):
        axes.hist(shares, bins=15, range=(0, largest), edgecolor="white")
        axes.set_title(f"Grade {grade} (n = {len(shares)})", loc="left", fontsize="medium")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    figure.suptitle(model, fontsize="medium", parse_math=False)
    figure.supxlabel("Share of sentences highlighted", fontsize="medium")
    figure.supylabel("Papers", fontsize="medium")
    figure.savefig(file, dpi=130)
