"""Read a labelled corpus in the layout of GSC+, and split it as the protocol says."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .files import InputError, read_text

CALIBRATION_SIZE = 40

_LABEL = re.compile(r"(\d+)\s+(\d+)\s+(\S.*?)\s+(\S+)")
_LAYOUT = "Each block is an id, the text on one line, then lines of: start, end, mention, concept."


class Label(NamedTuple):
    """A mention that the corpus marks."""

    start: int
    end: int
    concept_id: str


@dataclass
class Document:
    """A text and its labels."""

    id: str
    text: str
    labels: list[Label] = field(default_factory=list)


def read_corpus(folder: Path) -> list[Document]:
    """The documents of every `.tsv` file in the folder."""
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".tsv")
    if not paths:
        raise InputError(f"{folder} is not a folder of .tsv files. Give the one that holds GSC+.")
    documents: dict[str, Document] = {}
    for path in paths:
        for document in _read_file(path):
            if documents.setdefault(document.id, document) != document:
                raise InputError(f"{path}: two documents have the id {document.id}. Rename one.")
    return list(documents.values())


def split(documents: list[Document], size: int) -> tuple[list[Document], list[Document]]:
    """The documents to calibrate on, and the others."""
    if len(documents) <= size:
        raise InputError(
            f"The corpus has {len(documents)} documents, and {size} go to calibration."
            " Lower --calibration-size."
        )
    chosen = set(random.Random(0).sample(sorted(document.id for document in documents), size))
    return (
        [document for document in documents if document.id in chosen],
        [document for document in documents if document.id not in chosen],
    )


def _read_file(path: Path) -> list[Document]:
    lines = enumerate(re.split(r"\r\n|\r|\n", read_text(path)), start=1)
    filled = ((number, line) for number, line in lines if line.strip())
    documents: list[Document] = []
    for number, line in filled:
        if len(line.split()) == 1 and (text := next(filled, None)):
            documents.append(Document(line.strip(), text[1].rstrip()))
        elif documents and (row := _LABEL.fullmatch(line.strip())):
            start, end, mention = int(row[1]), int(row[2]), row[3]
            if (marked := documents[-1].text[start:end]).strip() != mention:
                raise InputError(
                    f"{path}, line {number}: the text has {marked!r} at {start} to {end}, not"
                    f" {mention!r}. Mend the offsets, or undo the change to the text."
                )
            documents[-1].labels.append(Label(start, end, row[4]))
        else:
            raise InputError(f"{path}, line {number}: cannot read {line[:60]!r}. {_LAYOUT}")
    return documents
