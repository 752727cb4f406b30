"""Cut text into clauses of words that remember where they stood."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

# Words that a name can lose without changing its meaning.
FILLERS = frozenset(["a", "an", "the", "of", "in", "on", "at", "to", "his", "her", "their", "its"])
CONJUNCTIONS = frozenset(["and", "or", "nor", ","])
_PREPOSITIONS = frozenset(["with", "without", "for", "from", "by", "into", "not"])
# Words that join or carry sentences. A name holds one so rarely that n-grams stop at them.
BREAKS = frozenset(
    re.findall(
        r"\S+",
        """, as than but that which who whom whose this these those is are was were be been being
        has have had we he she it they there also may can""",
    )
)
FUNCTION_WORDS = FILLERS | CONJUNCTIONS | _PREPOSITIONS | BREAKS

_FOOTNOTE_MARKS = r"\u00b2\u00b3\u00b9\u2070\u2074-\u2079"
_LETTER = rf"(?:[^\W_{_FOOTNOTE_MARKS}]|[\u0300-\u036f\u00ad])"
_PIECE = re.compile(
    rf"""(?P<word>{_LETTER}+(?:(?<=\d)\.\d+)?(?:\+(?!\w))?)(?:['\u2019][sS]\b)?
    | (?P<comma>,)
    | [.;:!?()\[\]{{}}|•\t\u2014]
    | (?<=\s)[-\u2013](?=\s)  # a dash or a bullet, and no hyphen
    | (?:\r\n|\r(?!\n)|\n)[ ]*+(?![a-z])  # a wrapped line goes on in lower case""",
    re.VERBOSE,
)


Phrase = tuple[str, ...]


class Token(NamedTuple):
    """A piece of text: folded for comparison, as written, and its place in the text."""

    word: str
    written: str
    start: int
    end: int


def pieces(text: str) -> Iterator[Token]:
    """Words, commas and the marks that end a clause. A mark's `word` is empty."""
    opens_clause = True
    for piece in _PIECE.finditer(text):
        written = piece["word"] or piece["comma"]
        # The letter in "vitamin A" is no article.
        word = "A" if written == "A" and not opens_clause else _fold(written or "")
        yield Token(word, written or piece[0], *piece.span())
        opens_clause = not word


def clauses(text: str) -> Iterator[list[Token]]:
    """Runs of tokens between marks. Only a name that holds the same mark crosses one."""
    runs = groupby(pieces(text), key=lambda token: bool(token.word))
    return (list(run) for is_clause, run in runs if is_clause)


def words_of(name: str) -> Phrase:
    """The words of a concept's name, without its punctuation."""
    return tuple(token.word for token in pieces(name) if token.word not in ("", ","))


def is_acronym(name: str) -> bool:
    """Whether only its capitals tell this name from a word, as with TEN or ODD."""
    return name.isalnum() and len(name) <= 6 and sum(map(str.isupper, name)) >= 2


def openings(clause: list[Token]) -> Iterator[int]:
    """The places where a name may start: on no function word, and not right after "non-"."""
    for at, token in enumerate(clause):
        if token.word not in FUNCTION_WORDS and not (at and clause[at - 1].word == "non"):
            yield at


def ngrams(clause: list[Token], longest: int) -> Iterator[list[Token]]:
    """Runs that could be a name: no break inside and no function word at either end."""
    for start in openings(clause):
        for end, last in enumerate(clause[start : start + longest], start=start + 1):
            if last.word in BREAKS:
                break
            if last.word not in FUNCTION_WORDS:
                yield clause[start:end]


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word).casefold()
    return "".join(letter for letter in letters if letter.isalnum()) or word
