"""Traces in files: JSON Lines, which lose nothing, and CSV for spreadsheets."""

import csv
import json
import tempfile
from base64 import b64decode
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from great_ai.errors import StorageError
from great_ai.tracing.documents import Document, to_document, to_trace
from great_ai.tracing.formats import upgrade
from great_ai.tracing.responses import to_response
from great_ai.tracing.trace import BASIC_FIELDS
from great_ai.values.encoding import TAG, Json
from great_ai.values.files import files_in
from great_ai.values.images import read_image

_CSV_FIELDS = [name for name in BASIC_FIELDS if name != "logged_values"]
_FORMULA_SIGNS = ("=", "+", "-", "@")


def write_json_lines(documents: Iterable[Document], file: TextIO) -> int:
    count = 0
    for document in documents:
        file.write(f"{to_json(document).decode()}\n")
        count += 1
    return count


def write_csv(documents: Iterable[Document], file: TextIO, *, names_function: bool = False) -> int:
    """A row for each trace, and a column for each field and each key of `logged_values`."""
    keys: dict[str, None] = {}
    extended_fields: dict[str, None] = {}
    count = 0
    with tempfile.TemporaryFile() as rows:  # the header is known only after the last trace
        for document in documents:
            response = to_response(document, names_function=names_function)
            keys |= dict.fromkeys(response["logged_values"])
            extended_fields |= dict.fromkeys(name for name in response if name not in BASIC_FIELDS)
            rows.write(to_json(response) + b"\n")
            count += 1
        rows.seek(0)
        writer = csv.writer(file)
        names = [f"logged_values.{key}" if key in _CSV_FIELDS else key for key in keys]
        names += [f"trace.{name}" if name in keys else name for name in extended_fields]
        writer.writerow(map(as_cell, _CSV_FIELDS + names))
        for row in map(from_json, rows):
            values = [row[name] for name in _CSV_FIELDS]
            values += map(row["logged_values"].get, keys)
            values += map(row.get, extended_fields)
            writer.writerow(map(as_cell, values))
    return count


def as_cell(value: Json) -> str:
    """Plain JSON data as a cell that a spreadsheet will not run as a formula."""
    if not isinstance(value, str):
        return "" if value is None else to_json(value).decode()
    is_risky = value.startswith(("\t", "\r")) or value.lstrip().startswith(_FORMULA_SIGNS)
    return f"'{value}" if is_risky else value


def read_json_lines(path: Path) -> Iterator[Document]:
    with path.open("rb") as file:
        for number, line in enumerate(file, start=1):
            if not line.decode("utf-8-sig", errors="replace").strip():
                continue
            try:
                document = _checked(json.loads(line.decode("utf-8-sig")))
            except Exception as error:  # decoding a damaged value can raise almost anything
                raise ValueError(
                    f"Line {number} of {path} {_fault(error)} Mend it and import again; "
                    "no trace is stored twice."
                ) from error
            yield document


def _checked(line: Json) -> Document:
    """A document that every store can keep and every route can show."""
    if not isinstance(line, dict) or not line.get("trace_id") or not line.get("created"):
        raise StorageError("Each line must be one trace, with a trace_id and a created time.")
    if "format" not in line:
        return upgrade(line)
    as_written = upgrade(line)
    document = to_document(to_trace(as_written))
    # Decoding and encoding again could change a value, such as an image's file.
    document["logged_values"] = as_written["logged_values"]
    document["output"] = as_written["output"]
    document["feedback"] = as_written["feedback"]
    json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    to_response(document)
    # A stored image is decoded only when it is used, so damage past its header is looked for here.
    for file in files_in([document["logged_values"], document["output"], document["feedback"]]):
        if file[TAG] == "image":
            read_image(b64decode(file["base64"]))
    return document


def _fault(error: Exception) -> str:
    match error:
        case UnicodeDecodeError():
            return "is not UTF-8. Save the file as UTF-8."
        case json.JSONDecodeError():
            return (
                f"is not JSON ({error.msg}, column {error.colno}). Import reads JSON Lines, one "
                "whole trace a line, as `great-ai traces export FILE.jsonl` writes them."
            )
        case ValidationError():
            problem = error.errors()[0]
            return f"has a bad {'.'.join(map(str, problem['loc']))}: {problem['msg']}."
        case KeyError():
            return f"lacks {error}."
        case StorageError():
            return f"cannot be read. {error}"
    return f"holds a damaged value ({error})."
