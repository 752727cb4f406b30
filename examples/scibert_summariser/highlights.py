"""From scored sentences to a summary."""

from pydantic import BaseModel

from great_ai import AnnotatedText
from great_ai.utilities import unique

from .model.classifier import Classifier
from .model.encoding import Scores
from .papers import Paper

MAX_SENTENCES = 7


class Highlight(BaseModel):
    """A chosen sentence.

    Attributes:
        text: The sentence.
        score: Its log-probability of being a highlight.
        section: The heading above it, or nothing.
        position: Its index among the paper's title, headings and sentences.
        explanation: The words that the encoder attended to; a span's confidence is its weight.
    """

    text: str
    score: float
    section: str
    position: int
    explanation: AnnotatedText


class Summary(BaseModel):
    """A paper's title, if one was found, and its highlights in document order."""

    title: str
    highlights: list[Highlight]


def accepted(paper: Paper, scores: Scores, threshold: float) -> list[int]:
    """The positions of the sentences that may be highlights, best first."""
    prose = [i for i, sentence in enumerate(paper.sentences) if sentence.kind == "body"]
    return sorted((i for i in prose if scores[i] >= threshold), key=lambda i: -scores[i])


def summarise_paper(paper: Paper, classifier: Classifier, max_sentences: int) -> Summary:
    """Choose and explain the best sentences that the classifier accepts."""
    scores = classifier.score(paper)
    ranked = accepted(paper, scores, classifier.threshold)
    distinct = unique(ranked, key=lambda position: paper.sentences[position].text)
    positions = sorted(distinct[:max_sentences])
    highlights = [
        Highlight(
            text=explanation.text,
            score=scores[position],
            section=paper.sentences[position].section,
            position=position,
            explanation=explanation,
        )
        for position, explanation in zip(
            positions, classifier.explain(paper, positions), strict=True
        )
    ]
    return Summary(title=paper.title, highlights=highlights)
