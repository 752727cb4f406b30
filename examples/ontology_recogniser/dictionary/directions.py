"""Keep "left to right" apart from "right to left", where word order is otherwise free."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ..text.tokens import FILLERS, Phrase
from ..text.word_forms import stem

Pair = tuple[str, str]


class Directions:
    """The pairs of words that an ontology's names join with "to", or call a ratio."""

    def __init__(self, names: Iterable[tuple[Phrase, int]]) -> None:
        self._pairs_of: dict[int, set[Pair]] = defaultdict(set)
        for words, concept in names:
            if "to" in words or "ratio" in words:
                self._pairs_of[concept].update(
                    pair for pair, is_ordered in _pairs(words) if is_ordered
                )
        self._all = set().union(*self._pairs_of.values())

    def reverses(self, words: Sequence[str], concept: int) -> bool:
        """Whether the words run against the concept's name.

        Without its "to" a pair counts only if some name has it that way round: "cold
        sensitivity" is still "sensitivity to cold".
        """
        if not (own := self._pairs_of.get(concept)):
            return False
        return any(
            pair[::-1] in own and pair not in own and (is_ordered or pair in self._all)
            for pair, is_ordered in _pairs(words)
        )


def _pairs(words: Sequence[str]) -> Iterator[tuple[Pair, bool]]:
    """The stems of neighbouring words, fillers aside, and whether their order matters."""
    places = [at for at, word in enumerate(words) if word not in FILLERS]
    for left, right in pairwise(places):
        is_ordered = "to" in words[left:right] or "ratio" in words[right + 1 : right + 2]
        yield (stem(words[left]), stem(words[right])), is_ordered
