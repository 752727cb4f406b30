"""Draw where each ontology's concepts lie among the learnt embeddings."""

from collections import Counter
from pathlib import Path

import torch
from matplotlib.figure import Figure

from ..files import InputError
from ..ontology.graph import Ontology

_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_GREY = "#cccccc"


def plot_embeddings(ontology: Ontology, embeddings: torch.Tensor, path: Path) -> None:
    """Save a panel for each ontology, all on the same first two principal components."""
    centred = embeddings[: len(ontology.concepts)]
    centred = centred - centred.mean(dim=0)
    variances, axes = torch.linalg.eigh(centred.T @ centred)
    points = (centred @ axes[:, [-1, -2]]).numpy()
    shares = (variances[[-1, -2]] / variances.sum()).tolist()

    sizes = Counter(concept.source for concept in ontology.concepts).most_common()
    figure = Figure(figsize=(4.5 * len(sizes), 4.5), layout="constrained")
    panels = figure.subplots(1, len(sizes), sharex=True, sharey=True, squeeze=False)[0]
    for number, (panel, (source, size)) in enumerate(zip(panels, sizes, strict=True)):
        own = points[[concept.source == source for concept in ontology.concepts]]
        colour = _COLOURS[number % len(_COLOURS)]
        panel.scatter(*points.T, s=2, color=_GREY, linewidths=0)
        panel.scatter(*own.T, s=2 if size > 500 else 16, color=colour, alpha=0.6, linewidths=0)
        panel.set_title(f"{source}: {size:,} concepts", parse_math=False)
        panel.set_xlabel(f"First component ({shares[0]:.1%} of variance)")
    panels[0].set_ylabel(f"Second component ({shares[1]:.1%} of variance)")
    try:
        figure.savefig(path, dpi=110)
    except ValueError as error:
        raise InputError(f"Cannot draw to {path}. End its name in .png, .svg or .pdf.") from error
