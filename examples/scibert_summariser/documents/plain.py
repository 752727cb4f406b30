"""Finds the title, headings and paragraphs of plain text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..papers import Block

NUMBERING = r"(?:\d{1,2}(?:\.\d{1,2})*\.?|[IVX]{1,4}\.|[A-H]\.[\d.]*) +"
THANKS = "Acknowledge?ments?(?: and [Ff]unding)?"
REFERENCES = (
    "References(?: and [Nn]otes)?|Reference [Ll]ist|Bibliography"
    "|(?:Literature|References|Works) [Cc]ited"
)
USUAL_HEADINGS = (
    "Abstract|Introduction|Background|Related [Ww]ork|(?:Materials and )?[Mm]ethods?|Experiments"
    f"|Results(?: and [Dd]iscussion)?|Discussion|Conclusions?|{THANKS}|{REFERENCES}"
)
USUAL = re.compile(rf"(?:{NUMBERING})?(?=[A-Z])(?i:{USUAL_HEADINGS})[:.]?")
NUMBERED = re.compile(rf"{NUMBERING}(?!We )[A-Z][^.=]*[A-Za-z)?]")
UNNUMBERED = re.compile(r"\**[A-Z][^.=]*[A-Za-z]{2}\**")
RUN_IN_ABSTRACT = re.compile(r"(?:Abstract|ABSTRACT) ?[:.\u2013\u2014-]+ *|(?i:A B S T R A C T)")
BULLET = re.compile(r"^(?:[-*]|\d\.(?= We )) (?=[A-Z])")
RUN_IN_HEADING = re.compile(rf"(?<=[.;] )((?=[A-Z])(?:{USUAL_HEADINGS})) (?=[A-Z]|1\.|\[1\])")
MAX_HEADING_WORDS = 10
MAX_TITLE_WORDS = 30


def read_plain(text: str) -> list[Block]:
    """Read text whose paragraphs may be wrapped, or which has lost its line breaks."""
    text = text.strip()
    if "\n" not in text:
        text = RUN_IN_HEADING.sub(r"\n\n\1\n\n", re.sub(r"(?<!\.) {2,}", "\n\n", text))
    paragraphs = (paragraph.split("\n") for paragraph in re.split(r"\n\s*\n", text))
    blocks = [block for lines in paragraphs for block in _read_paragraph(lines)]
    if blocks and _could_be_title(first := blocks[0][1]):
        blocks[0] = ("title", first)
    return blocks


def is_short(line: str) -> bool:
    """Whether a line is short enough for a heading."""
    return len(line.split()) <= MAX_HEADING_WORDS


def heading(line: str) -> Block:
    """A heading without its number or markup."""
    return "heading", re.sub(rf"^{NUMBERING}", "", line.strip("#*:. "))


def _read_paragraph(raw_lines: list[str]) -> Iterator[Block]:
    lines = [" ".join(line.split()) for line in raw_lines if line.strip("=-_ \t")]
    body: list[str] = []
    for line, following in pairwise([*lines, ""]):
        forms = [USUAL, UNNUMBERED] if len(lines) == 1 else [USUAL]
        # A wrapped sentence may have a line that starts with "12 European" or "A. Smith".
        if not (following[:1].islower() or (body and body[-1][-1] not in ".?!)]")):
            forms.append(NUMBERED)
        is_heading = is_short(line) and any(form.fullmatch(line) for form in forms)
        abstract = RUN_IN_ABSTRACT.match(line)
        if abstract or line[0] == "#" or is_heading:
            if body:
                yield "body", " ".join(body)
            yield heading("Abstract" if abstract else line)
            body = [rest] if abstract and (rest := line[abstract.end() :]) else []
        else:
            body.append(BULLET.sub("\u2022 ", line))
    if body:
        yield "body", " ".join(body)


def _could_be_title(text: str) -> bool:
    fits = len(text.split()) <= MAX_TITLE_WORDS
    return fits and not text.endswith(".") and not USUAL.fullmatch(text)
