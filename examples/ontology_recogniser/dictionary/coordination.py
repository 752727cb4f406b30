"""Spell out the phrases that "and" abbreviates.

"Root and stem rot" holds "root rot"; "wilting of the leaves, buds or petals" holds
"wilting of the buds". Every reading is offered, and the dictionary keeps those that are names.
"""

from collections.abc import Iterator
from itertools import dropwhile, product
from typing import NamedTuple

from ..text.tokens import CONJUNCTIONS, FILLERS, FUNCTION_WORDS, Token

_LONGEST_ITEM = 2
_LONGEST_SHARED_PART = 4
_MOST_ITEMS = 6

Run = list[Token]


class Reading(NamedTuple):
    """One item of a list, and the phrase that it forms with the words that all items share."""

    item: Run
    phrase: Run


def readings(clause: Run) -> Iterator[Reading]:
    """Each item of a list joined to the words before the list, or to those after it."""
    runs, follows_word = _runs(clause)
    for first in range(len(runs)):
        for last in range(first + 1, min(first + _MOST_ITEMS, len(runs))):
            if follows_word[last]:
                middle = runs[first + 1 : last]
                yield from _sharing_the_end(runs[first], runs[last])
                yield from _sharing_the_start(runs[first], middle, runs[last])
            if not _is_item(runs[last]):
                break


def _runs(clause: Run) -> tuple[list[Run], list[bool]]:
    """The words between conjunctions, and whether more than a comma comes before each run."""
    runs: list[Run] = [[]]
    follows_word = [False]
    for token in clause:
        if token.word not in CONJUNCTIONS:
            runs[-1].append(token)
            continue
        if runs[-1]:
            runs.append([])
            follows_word.append(False)
        follows_word[-1] |= token.word != ","
    return [list(dropwhile(lambda it: it.word in FILLERS, run)) for run in runs], follows_word


def _sharing_the_end(left: Run, right: Run) -> Iterator[Reading]:
    for item, rival in product(_ends(left, _LONGEST_ITEM), _starts(right, _LONGEST_ITEM)):
        if _is_item(item) and _is_item(rival):
            rest = right[len(rival) : len(rival) + _LONGEST_SHARED_PART]
            for shared in _starts(rest, _LONGEST_SHARED_PART):
                if shared[-1].word not in FUNCTION_WORDS:
                    yield Reading(item, item + shared)


def _sharing_the_start(left: Run, middle: list[Run], right: Run) -> Iterator[Reading]:
    items = [*middle, *_starts(right, _LONGEST_ITEM)]
    for item, rival in product(items, _ends(left, _LONGEST_ITEM)):
        if _is_item(item) and _is_item(rival):
            rest = left[-len(rival) - _LONGEST_SHARED_PART : -len(rival)]
            for shared in _ends(rest, _LONGEST_SHARED_PART):
                if shared[0].word not in FUNCTION_WORDS:
                    yield Reading(item, shared + item)


def _starts(run: Run, longest: int) -> list[Run]:
    return [run[:length] for length in range(1, min(longest, len(run)) + 1)]


def _ends(run: Run, longest: int) -> list[Run]:
    return [run[-length:] for length in range(1, min(longest, len(run)) + 1)]


def _is_item(run: Run) -> bool:
    return 0 < len(run) <= _LONGEST_ITEM and all(it.word not in FUNCTION_WORDS for it in run)
