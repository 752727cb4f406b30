"""Runs the whole evaluation, and lays out what it found."""

from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path

from ..labelling.datasets import load_snapshot
from ..model.classifier import Classifier
from .baselines import Method, baselines
from .grades import correlate, read_grades
from .metrics import measure
from .plots import plot_confusion, plot_grades

COLUMNS = ("Positive F1", "Macro-F1", "Precision at 7", "Without titles")
SERVED = "Both, in context, as served"


def report(classifier: Classifier, split: str, grades: Path | None, plots: Path) -> Iterator[str]:
    """Evaluate on the data that the model was trained beside, yielding lines of Markdown."""
    data = load_snapshot(classifier.card.data_version)
    papers = getattr(data, split)
    held_out = data.test if split == "test" else []
    graded = read_grades(grades, data.train + data.validation + data.test) if grades else []
    plots.mkdir(parents=True, exist_ok=True)
    model = classifier.card.base_model + ", int8" * classifier.card.is_quantised
    logits = {paper.id: classifier.logits(paper) for paper in data.validation + held_out}
    methods = baselines(data) | {
        "Bag of words alone": Method.calibrated(classifier.bag_of_words.logits, data.validation),
        f"{model}, alone": Method.calibrated(lambda paper: logits[paper.id], data.validation),
        SERVED: Method(lambda p: classifier.score(p, logits[p.id]), classifier.threshold),
    }

    width = max(map(len, methods))
    yield f"| {f'{len(papers)} {split} papers':{width}} | {' | '.join(COLUMNS)} |"
    yield f"|-{'-' * width}-|" + "".join(f"-{'-' * len(column)}:|" for column in COLUMNS)
    for name, method in methods.items():
        result = measure(method, papers)
        cells = (f"{v:{len(c)}.3f}" for v, c in zip(astuple(result), COLUMNS, strict=False))
        yield f"| {name:{width}} | {' | '.join(cells)} |"
    plot_confusion(result.confusion, model, plots / "confusion.png")
    yield f"\nConfusion matrix: {plots / 'confusion.png'}"

    if graded:
        yield f"\nSpearman's correlation of grade and share of highlights, {len(graded)} papers:"
        served = Method(classifier.score, classifier.threshold)
        for name, method in {"Key phrases": methods["Key phrases"], model: served}.items():
            correlation = correlate(method, graded)
            yield f"- {name}: {correlation}"
        plot_grades(correlation.shares_by_grade, model, plots / "grades.png")
        if learnt := sum(paper in data.train for paper, _ in graded):
            yield f"The model was trained on {learnt} of these papers, which may flatter it."
        yield f"\nHistograms by grade: {plots / 'grades.png'}"
