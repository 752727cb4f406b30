"""Tells a PDF's title, headings and prose from its captions, tables, footnotes and page heads."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from math import inf

from ..files import InputError
from ..papers import Block
from . import plain
from .pdf_lines import Line, read_lines

MIN_LETTERS_A_PAGE = 100
REFERENCES = re.compile(rf"(?:{plain.NUMBERING})?(?=[A-Z])(?i:{plain.REFERENCES}):?")
CAPTION = re.compile(r"(fig\.?|figure|table) ?[\dIVX]+ ?([:.|]|$)", re.I)
PROSE = re.compile(r"\b(an?|and|are|as|by|for|in|is|of|on|that|the|to|we|with)\b|^[a-z].* .*\.$")
BARE_NUMBER = re.compile(r"[-+\d.%()\u00b1\u2013]*[\d)%\u2013-]")


def read_pdf(document: bytes, max_characters: int) -> list[Block]:
    """Read a PDF that has a text layer."""
    lines = read_lines(document, max_characters)
    pages = len({line.page for line in lines})
    lines = _without_page_furniture(lines)  # A library stamps each page of a scan.
    if sum(_letters(line) for line in lines) < MIN_LETTERS_A_PAGE * max(1, pages):
        raise InputError("The PDF has next to no text, so it is probably a scan. Run OCR on it.")

    body_size = _body_size(lines)
    lines = list(_without_captions(lines))
    blocks: list[Block] = []
    for kind, run in groupby(_classify(lines, body_size), key=lambda block: block[0]):
        texts = [text for _, text in run]
        if kind == "heading":
            blocks += map(plain.heading, re.split(r"\n(?![a-z(])", "\n".join(texts)))
        elif kind == "body":
            blocks.append((kind, " ".join(_without_tables(texts))))
        else:
            blocks.append((kind, " ".join(texts)))
    return blocks


def _letters(line: Line) -> int:
    return sum(map(str.isalpha, line.text))


def _body_size(lines: list[Line]) -> float:
    """The commonest type size before the references, whose small print may outweigh the paper."""
    ends = [index for index, line in enumerate(lines) if index and REFERENCES.fullmatch(line.text)]
    sizes: Counter[float] = Counter()
    for line in lines[: max(ends, default=None)]:
        sizes[line.size] += _letters(line)
    return sizes.most_common(1)[0][0]


def _classify(lines: list[Line], body_size: float) -> Iterator[Block]:
    first_page = [line for line in lines if line.page == lines[0].page and len(line.text) > 3]
    title_size = max((line.size for line in first_page), default=0)
    in_title, in_abstract, has_title = False, False, False
    for line in lines:
        in_title = line.size == title_size > body_size and (in_title or not has_title)
        is_small = line.size < body_size * 0.95
        if in_title:
            has_title = True
            yield "title", line.text
        elif abstract := plain.RUN_IN_ABSTRACT.match(line.text):
            in_abstract = True
            yield from (("heading", "Abstract"), ("body", line.text[abstract.end() :]))
        elif _is_heading(line, body_size):
            # Only prose of the usual size ends an abstract: it may have headings of its own.
            in_abstract |= "abstract" in line.text.lower()
            yield "heading", line.text
        elif in_abstract or not is_small:
            in_abstract &= is_small
            yield "body", line.text


def _is_heading(line: Line, body_size: float) -> bool:
    stands_out = line.is_bold or line.size > body_size * 1.05
    stands_out |= line.text.isupper() and bool(plain.NUMBERED.fullmatch(line.text))
    if plain.USUAL.fullmatch(line.text):
        is_capitals = line.text.isupper()
        return stands_out or is_capitals or (line.size >= body_size and line.text[-1] != ".")
    if line.size < body_size * 0.95 or not re.search(r"[A-Za-z]{3}", line.text):
        return False
    is_words = "=" not in line.text and not _is_table_row(line.text)
    return stands_out and plain.is_short(line.text) and is_words


def _without_tables(texts: list[str]) -> Iterator[str]:
    """Drop rows of numbers, with the lines next to them that do not read like prose."""
    for is_prose, group in groupby(texts, lambda t: bool(PROSE.search(t)) and not _is_table_row(t)):
        run = list(group)
        if is_prose or not any(map(_is_table_row, run)):
            yield from run


def _is_table_row(text: str) -> bool:
    cells = text.split()
    return sum(bool(BARE_NUMBER.fullmatch(cell)) for cell in cells) > max(1, len(cells) * 0.4)


def _without_page_furniture(lines: list[Line]) -> list[Line]:
    """Drop page numbers, and lines that stand at one height on several pages."""

    def place(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "", line.text), round(line.baseline)

    repeats = Counter(place for place, _ in {(place(line), line.page) for line in lines})
    return [line for line in lines if repeats[place(line)] < 2 and not line.text.isdigit()]


def _without_captions(lines: list[Line]) -> Iterator[Line]:
    """Drop each paragraph that starts like a caption, however wide the lines are spaced."""
    drops = [above.baseline - below.baseline for above, below in pairwise(lines)]
    spacing = statistics.median([drop for drop in drops if drop > 0] or [0])
    width = statistics.median(len(line.text) for line in lines)
    in_caption = False
    for previous, drop, line in zip([lines[0], *lines], [inf, *drops], lines, strict=False):
        has_ended = previous.text.endswith(".") and len(previous.text) < width * 0.8
        if has_ended or not -line.size / 2 < drop < max(line.size * 1.5, spacing * 1.1):
            in_caption = bool(CAPTION.match(line.text))
        if not in_caption:
            yield line
