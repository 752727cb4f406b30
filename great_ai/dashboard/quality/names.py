"""Long labels and values, cut so that they still differ."""

from collections import Counter
from collections.abc import Sequence

from dash import html

from great_ai.dashboard import wording
from great_ai.dashboard.parts import Node

_LENGTH = 48
_BEGINNING = 14
_BEFORE_THE_DIFFERENCE = 12


def told_apart(texts: Sequence[str]) -> list[Node]:
    """Each text, whole in its tooltip. One that would read as another stays whole."""
    short = {text: _shortened(text, texts) for text in texts}
    uses = Counter(short.values())
    shown = [short[text] if uses[short[text]] == 1 else text for text in texts]
    return [
        html.Span(each or "(empty)", title=text) for each, text in zip(shown, texts, strict=True)
    ]


def _shortened(text: str, texts: Sequence[str]) -> str:
    if len(text) <= _LENGTH:
        return text
    shared = max((_in_common(text, other) for other in texts if other != text), default=0)
    if shared < _LENGTH - _BEFORE_THE_DIFFERENCE:
        return wording.cut(text, _LENGTH)
    rest = text[shared - _BEFORE_THE_DIFFERENCE :]
    return wording.cut(f"{text[:_BEGINNING]}\N{HORIZONTAL ELLIPSIS}{rest}", _LENGTH)


def _in_common(text: str, other: str) -> int:
    """The length of the beginning that two texts share."""
    pairs = enumerate(zip(text, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(text), len(other)))
