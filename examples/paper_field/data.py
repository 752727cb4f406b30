"""Reads labelled titles: JSON Lines with a `text` and a `label` on each line."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints, ValidationError

NonBlank = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class DataError(Exception):
    """The titles cannot be used; the message says why."""


class Paper(BaseModel):
    """A title and its field. A line's other keys are ignored."""

    text: NonBlank
    label: NonBlank


def read_papers(path: Path) -> list[Paper]:
    """Read every non-blank line of a UTF-8 file, or raise a `DataError` that names the bad one."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error

    papers = []
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            papers.append(Paper.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            cause = f"{fault['loc'][0]}: {fault['msg']}" if fault["loc"] else "Not a JSON object"
            raise DataError(
                f"{path}, line {number}: {cause}. "
                'Each line should look like {"text": "A title", "label": "its field"}.'
            ) from error
    if not papers:
        raise DataError(f"{path} holds no titles.")
    return papers
