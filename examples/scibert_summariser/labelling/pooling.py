"""Chooses the sentences worth an expert's time, by the formulaic expressions in them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..files import InputError, read_rows
from ..papers import CITATION, Paper
from .corpus import Candidate, CorpusPaper

DEFAULT_FUNCTIONS = (
    "The aim of the paper",
    "Brief introduction to the methodology",
    "Interesting or surprising results",
    "Comparison of the results and past work",
)
SLOT = r"(?:\w+ ){1,10}"


def read_expressions(source: Path) -> dict[str, set[str]]:
    """Read each communicative function's expressions from Iwatsuki's folder, or from one table."""
    expressions = defaultdict(set)
    for file in sorted(source.glob("*.tsv")) if source.is_dir() else [source]:
        for _, cells in read_rows(file):
            function, expression, *_ = [cell for cell in cells if cell] + [""]
            if _words(expression):
                expressions[_words(function)].add(expression)
    if not expressions:
        raise InputError(f"{source} has no rows of a function and an expression. Give TSV files.")
    return dict(expressions)


def compile_expressions(
    expressions: dict[str, set[str]], functions: Sequence[str]
) -> re.Pattern[str]:
    """One pattern for all the expressions of the chosen functions."""
    patterns = set()
    for function in functions:
        if _words(function) not in expressions:
            known = "\n  ".join(sorted(expressions))
            raise InputError(f"No function is called {function!r}. Choose from:\n  {known}")
        for expression in expressions[_words(function)]:
            patterns.add(SLOT.join(filter(None, map(_words, expression.split("*")))))
    return re.compile(rf"\b(?:{'|'.join(sorted(patterns))})")


def pool(paper: Paper, pattern: re.Pattern[str]) -> CorpusPaper:
    """Mark the matching sentences. The rest stay, for the classifier reads each in its context."""
    candidates = [
        Candidate(
            **sentence.model_dump(exclude={"label"}),
            # Iwatsuki's expressions spell a citation "cite-".
            pooled=sentence.kind == "body"
            and bool(pattern.search(_words(CITATION.sub(" cite ", sentence.text)))),
        )
        for sentence in paper.sentences
    ]
    return CorpusPaper(id=paper.id, title=paper.title, sentences=candidates)


def describe(papers: list[Paper], pooled: list[CorpusPaper]) -> str:
    """Say how much was kept and, where labels are known, what that gained and cost."""
    chosen = [candidate.pooled for paper in pooled for candidate in paper.sentences]
    labels = [sentence.label for paper in papers for sentence in paper.sentences]
    report = f"Pooled {sum(chosen):,} of {len(chosen):,} sentences from {len(papers):,} papers.\n"
    before = [label for label in labels if label is not None]
    after = [
        label for label, kept in zip(labels, chosen, strict=True) if kept and label is not None
    ]
    if not (any(before) and after):
        return report + "What pooling gains and costs shows only on labelled papers: try --ncg."
    return report + (
        f"Share of positives: {sum(before) / len(before):.1%} before, "
        f"{sum(after) / len(after):.1%} after.\n"
        f"Recall: {sum(after) / sum(before):.1%} ({sum(after):,} of {sum(before):,} positives)."
    )


def _words(text: str) -> str:
    """Lower-case words, each followed by a space; so punctuation and tokenising do not matter."""
    return "".join(f"{word} " for word in re.findall(r"\w+", text.lower()))
