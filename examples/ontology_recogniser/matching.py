"""Find the dictionary's names in running text."""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from .coordination import readings
from .dictionary import AS_WRITTEN, Dictionary
from .mentions import Mention
from .tokens import FUNCTION_WORDS, Token, clauses
from .word_forms import is_adjective

_LONGEST_NAME = 16
_IN_A_LIST = 0.9  # a list may be read in more ways than its author meant
_BRACKETED = re.compile(r"\((\w+)[);,]")


def dictionary_mentions(text: str, dictionary: Dictionary) -> list[Mention]:
    """Every match, overlapping ones included."""
    mentions: list[Mention] = []
    acronyms: list[Token] = []
    for clause in clauses(text):
        # A loose match cannot end on an adjective that belongs to the next word.
        unfinished = {
            token.end
            for token, following in pairwise(clause)
            if is_adjective(token.word) and following.word not in FUNCTION_WORDS
        }
        mentions += [
            mention
            for mention in chain(_contiguous(clause, dictionary), _coordinated(clause, dictionary))
            if mention.end not in unfinished
            or mention.confidence == AS_WRITTEN
            or text[mention.start : mention.end].isalpha()
        ]
        acronyms += [token for token in clause if token.written in dictionary.acronyms]

    # A text that introduces "(ASD)" without naming the concept means something else by it.
    introduced = set(_BRACKETED.findall(text))
    named = {mention.concept for mention in mentions}
    for token in acronyms:
        concept = dictionary.acronyms[token.written]
        if concept in named or token.written not in introduced:
            trust = AS_WRITTEN if concept in named else _trust_in_acronym(token.written)
            mentions.append(Mention(token.start, token.end, concept, trust))
    return mentions


def _contiguous(clause: list[Token], dictionary: Dictionary) -> Iterator[Mention]:
    for start, first in enumerate(clause):
        if first.word in FUNCTION_WORDS:
            continue
        words: list[str] = []
        has_comma = False
        for last in clause[start : start + _LONGEST_NAME]:
            if last.word == ",":
                has_comma = True
                continue
            words.append(last.word)
            entry = None if last.word in FUNCTION_WORDS else dictionary.look_up(words)
            if entry and (not has_comma or dictionary.has_comma(entry)):
                yield Mention(first.start, last.end, entry.concept, entry.trust)
            # Two unknown halves may still be one known word, as in "pre-auricular".
            if len(words) > 1 and not dictionary.knows(last.word):
                break


def _coordinated(clause: list[Token], dictionary: Dictionary) -> Iterator[Mention]:
    for item, phrase in readings(clause):
        if entry := dictionary.look_up([token.word for token in phrase]):
            own = (item[0].start, item[-1].end)
            trust = entry.trust * _IN_A_LIST
            yield Mention(phrase[0].start, phrase[-1].end, entry.concept, trust, own)


def _trust_in_acronym(acronym: str) -> float:
    """Two letters stand for too many things."""
    return 0.8 if len(acronym) > 2 else 0.3
