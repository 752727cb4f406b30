"""Picks a file's reader, and keeps the sentences that are the paper itself."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from great_ai.utilities import clean, get_sentences

from ..files import InputError, decode
from ..papers import Block, Paper, under_headings
from .hyphens import mend_words
from .latex import is_latex, read_latex
from .markdown import is_markdown, to_plain
from .pdf import read_pdf
from .plain import REFERENCES, THANKS, read_plain

SUFFIXES = (".pdf", ".tex", ".txt", ".md")
MAX_CHARACTERS = 1_000_000
MAX_LINES = 20_000
MAX_HEADING_CHARACTERS = 300
OTHER_FORMAT = re.compile(
    rb"PK\x03\x04|\xd0\xcf\x11\xe0|\{\\rtf|%!PS|\s*<(!doctype|html|\?xml)", re.I
)
KEYWORDS = re.compile(r"(key ?words|index terms) ?[:\u2013\u2014]", re.I)
TERMINAL_CONTROLS = re.compile("[\x80-\x9f]")  # `clean` drops the other control characters.


def read_document(document: bytes, paper_id: str = "") -> Paper:
    """Read a PDF, LaTeX or text file. The content tells which it is."""
    lines = _split(_without_front_and_back_matter(mend_words(_read_blocks(document))))
    sentences = under_headings(islice(lines, MAX_LINES + 1))
    if len(sentences) > MAX_LINES:
        raise InputError(f"The document has over {MAX_LINES:,} sentences. Send one paper.")
    if not any(sentence.kind == "body" for sentence in sentences):
        raise InputError(
            "The document has no sentences. Send a paper as PDF, as text, or as LaTeX in one file."
        )
    return Paper(id=paper_id, sentences=sentences)


def read_file(path: Path) -> Paper:
    """Read a paper, which takes its file's name as its id."""
    try:
        return read_document(path.read_bytes(), path.name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_blocks(document: bytes) -> list[Block]:
    if OTHER_FORMAT.match(document):
        raise InputError("The document is a Word file, a web page or the like. Export it as PDF.")
    if b"%PDF-" in document[:1024]:
        return read_pdf(document, MAX_CHARACTERS)
    text = decode(document, "The document is no PDF, and it")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The text has over {MAX_CHARACTERS:,} characters. Send one paper.")
    if is_latex(text):
        return read_latex(text, MAX_CHARACTERS)
    return read_plain(to_plain(text) if is_markdown(text) else text)


def _without_front_and_back_matter(blocks: list[Block]) -> list[Block]:
    """Drop what precedes the abstract, but for the title; and everything from the references on."""
    headings = [(i, text) for i, (kind, text) in enumerate(blocks) if kind == "heading"]

    def find(names: str, after: int, before: int) -> int | None:
        found = (i for i, text in headings if re.fullmatch(names, text, re.I))
        return next((i for i in found if after < i < before), None)

    start = find("Abstract", -1, len(blocks)) or 0
    end = find(REFERENCES, start, len(blocks)) or len(blocks)
    # A thesis gives its thanks before its introduction.
    end = find(THANKS, find("Introduction", start, end) or start, end) or end
    if start > (end - start) * 3:  # A second abstract, or one printed last.
        start = 0
    return [block for block in blocks[:start] if block[0] == "title"] + blocks[start:end]


def _split(blocks: list[Block]) -> Iterator[Block]:
    for kind, text in blocks:
        if len(text) > MAX_HEADING_CHARACTERS:  # A paragraph that is set in bold or large type.
            kind = "body"
        for item in TERMINAL_CONTROLS.sub(" ", text).split("\u2022"):
            tidy = clean(item, ignore_xml=True, ignore_latex=True)
            lines = get_sentences(tidy) if kind == "body" else [tidy]
            yield from ((kind, line) for line in lines if line and not KEYWORDS.match(line))
