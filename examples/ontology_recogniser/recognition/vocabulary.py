"""Tell the words that could be part of a name from those that the network need not read."""

from collections.abc import Iterable, Sequence

from ..dictionary.lookup import Dictionary

_SHORTEST_TO_MISSPELL = 6
_LONGEST_TO_MISSPELL = 40


class Vocabulary:
    """The words of the ontologies' names, beside the other words that a model has met."""

    def __init__(self, dictionaries: Sequence[Dictionary], met: Iterable[str]) -> None:
        self._dictionaries, self._met = dictionaries, set(met)
        words = {word for it in dictionaries for name, _ in it.names for word in name}
        self._slips = set().union(*map(_with_a_letter_less, words))

    def is_stray_code(self, word: str) -> bool:
        """Whether this is a number or a code, such as "x41b7", that no name holds."""
        return not word.isalpha() and not self._is_in_a_name(word)

    def is_strange(self, word: str) -> bool:
        """Whether the word is new, and neither a form nor a misspelling of a name's word."""
        return not (
            word in self._met or self._is_in_a_name(word) or self._slips & _with_a_letter_less(word)
        )

    def _is_in_a_name(self, word: str) -> bool:
        return any(dictionary.knows(word) for dictionary in self._dictionaries)


def _with_a_letter_less(word: str) -> set[str]:
    """Words that differ by one slip of the finger have one of these in common."""
    if not _SHORTEST_TO_MISSPELL <= len(word) <= _LONGEST_TO_MISSPELL:
        return set()
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
