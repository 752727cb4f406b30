"""Tells a PDF's title, headings and prose from its captions, tables, footnotes and page heads."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from ..files import InputError
from ..papers import Block
from . import plain
from .pdf_lines import Line, read_lines

MIN_LETTERS_A_PAGE = 100
CAPTION = re.compile(r"(fig\.?|figure|table) ?[\dIVX]+ ?([:.|]|$)", re.I)
PROSE = re.compile(r"\b(an?|and|are|as|by|for|in|is|of|on|that|the|to|we|with)\b|^[a-z].* .*\.$")
BARE_NUMBER = re.compile(r"[-+\d.%()\u00b1\u2013]*[\d)%\u2013-]")


def read_pdf(document: bytes, max_characters: int) -> list[Block]:
    """Read a PDF that has a text layer."""
    lines = read_lines(document, max_characters)
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += sum(map(str.isalpha, line.text))
    if sizes.total() < MIN_LETTERS_A_PAGE * max(1, len({line.page for line in lines})):
        raise InputError("The PDF has next to no text, so it is probably a scan. Run OCR on it.")
    body_size = sizes.most_common(1)[0][0]

    lines = list(_without_captions(_without_page_furniture(lines)))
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
            in_abstract = "abstract" in line.text.lower()
            yield "heading", line.text
        elif in_abstract or not is_small:
            yield "body", line.text


def _is_heading(line: Line, body_size: float) -> bool:
    stands_out = line.is_bold or line.size > body_size * 1.05
    stands_out |= line.text.isupper() and bool(plain.NUMBERED.fullmatch(line.text))
    if plain.USUAL.fullmatch(line.text):
        is_capitals = line.text.isupper()
        return stands_out or is_capitals or (line.size >= body_size and line.text[-1] != ".")
    if line.size < body_size * 0.95 or not re.search(r"[A-Za-z]{3}", line.text):
        return False
    return stands_out and plain.is_short(line.text) and "=" not in line.text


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
    in_caption = False
    for previous, line in zip([None, *lines], lines, strict=False):
        follows_on = (
            previous and -0.5 < (previous.baseline - line.baseline) / (line.size or 1) < 1.5
        )
        in_caption = in_caption if follows_on else bool(CAPTION.match(line.text))
        if not in_caption:
            yield line
