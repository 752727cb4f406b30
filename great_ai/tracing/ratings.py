"""Users' opinions of predictions, as stores take them and sum them up."""

from typing import NamedTuple

from great_ai.tracing.documents import Document


class Opinion(NamedTuple):
    value: bool | float
    comment: str | None = None


class RatingSummary(NamedTuple):
    """True counts as 1 and false as 0."""

    samples: int = 0
    mean: float | None = None


def with_opinion(document: Document, opinion: Opinion) -> Document:
    """A copy with this rating and comment in place of the earlier ones."""
    changed = document.copy()
    changed["rating"] = opinion.value
    changed.pop("rating_comment", None)
    if opinion.comment is not None:
        changed["rating_comment"] = opinion.comment
    return changed
