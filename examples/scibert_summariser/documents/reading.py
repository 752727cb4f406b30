"""Picks a file's reader, and keeps the sentences that are the paper itself."""

import re
from collections.abc import Iterator
from pathlib import Path

from great_ai.utilities import clean, get_sentences

from ..files import InputError, decode
from ..papers import Block, Paper, under_headings
from .hyphens import mend_words
from .latex import is_latex, read_latex
from .pdf import read_pdf
from .plain import read_plain

SUFFIXES = (".pdf", ".tex", ".txt", ".md")
MAX_CHARACTERS = 1_000_000
BACK_MATTER = re.compile(
    r"(references( and notes)?|bibliography|(literature|works) cited|acknowledge?ments?)$", re.I
)


def read_document(document: bytes, paper_id: str = "") -> Paper:
    """Read a PDF, LaTeX or text file. The content tells which it is."""
    if b"%PDF-" in document[:1024]:
        blocks = read_pdf(document, MAX_CHARACTERS)
    else:
        text = decode(document, "The document is no PDF, and it")
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"The text has over {MAX_CHARACTERS:,} characters. Send one paper.")
        blocks = read_latex(text) if is_latex(text) else read_plain(text)
    sentences = under_headings(_split(_without_front_and_back_matter(mend_words(blocks))))
    if not any(sentence.kind == "body" for sentence in sentences):
        raise InputError("The document has no sentences. Send a paper as PDF, LaTeX or text.")
    return Paper(id=paper_id, sentences=sentences)


def read_file(path: Path) -> Paper:
    """Read a paper, which takes its file's name as its id."""
    try:
        return read_document(path.read_bytes(), path.name)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _without_front_and_back_matter(blocks: list[Block]) -> list[Block]:
    """Drop what precedes the abstract, but for the title; and everything from the references on."""
    headings = [(i, text) for i, (kind, text) in enumerate(blocks) if kind == "heading"]
    start = next((i for i, text in headings if text.lower() == "abstract"), 0)
    end = next((i for i, text in headings if i > start and BACK_MATTER.match(text)), len(blocks))
    if start > (end - start) * 3:  # A second abstract, or one printed last.
        start = 0
    return [block for block in blocks[:start] if block[0] == "title"] + blocks[start:end]


def _split(blocks: list[Block]) -> Iterator[Block]:
    for kind, text in blocks:
        for item in text.split("\u2022"):
            tidy = clean(item, ignore_xml=True, ignore_latex=True)
            lines = get_sentences(tidy) if kind == "body" else [tidy]
            yield from ((kind, line) for line in lines if line)
