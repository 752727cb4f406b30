"""Labels from a file, for the command line and the dashboard."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from great_ai.batch.tables import (
    MissingColumnsError,
    Table,
    TextFile,
    json_fields,
    likely_headings,
)
from great_ai.feedback.cells import CellReader
from great_ai.feedback.labels import BadLabelsError, FeedbackReport, Label, Reader, join
from great_ai.feedback.matching import Matches
from great_ai.runtime.runtime import Runtime
from great_ai.tracing.query import Query, SortBy
from great_ai.tracing.tags import ONLINE
from great_ai.values.encoding import Json

_RECENT_CALLS = 200

_Rows = Iterable[tuple[int, Callable[[], dict[str, Any]]]]
"""Each row's line, and a function that gives its fields or says what is wrong with it."""


def add_feedback_from(
    current: Runtime,
    file: TextFile,
    id_column: str,
    label_column: str,
    functions: Collection[str] | None,
) -> FeedbackReport:
    """Raises `ValueError`, and stores nothing, if any row is bad."""
    if id_column.strip().casefold() == label_column.strip().casefold():
        raise ValueError("The ids and the labels must be in two different columns.")
    columns = (id_column, label_column)
    delimiter = ","
    if file.is_json:
        rows: _Rows = _json_rows(file, columns)
    else:
        table = _table(file, columns, current.settings.limits.max_body_bytes)
        rows = ((line, partial(table.cells, record)) for line, record in table.records())
        delimiter = table.delimiter
    labels = _labels(rows, id_column, label_column)
    if not labels:
        raise ValueError(f"{file.name} has no rows of labels.")

    cell_readers: list[CellReader] = []

    def texts() -> Iterator[str]:
        return (label.value for label in labels if isinstance(label.value, str))

    def reader_for(function: str | None, matches: Matches) -> Reader:
        recent = _recent_outputs(current, function)
        cells = CellReader(matches.outputs[function], recent, delimiter, texts)
        cell_readers.append(cells)
        return partial(_read_json, cells) if file.is_json else cells.read

    report = join(current, labels, functions, reader_for)
    return replace(report, new_classes=[new for each in cell_readers for new in each.new_classes])


def _table(file: TextFile, columns: tuple[str, str], max_cell_bytes: int) -> Table:
    try:
        return Table(file, columns, columns, max_cell_bytes)
    except MissingColumnsError as error:
        missing = " or ".join(map(repr, error.names))
        found = ", ".join(likely_headings(file)) or "none"
        raise ValueError(f"{file.name} has no column {missing}. It has: {found:.500}.") from None


def _json_rows(file: TextFile, columns: tuple[str, str]) -> _Rows:
    def fields(line: str) -> dict[str, Any]:
        found = json_fields(line, columns, "an id and a label")
        if missing := [name for name in columns if name not in found]:
            raise ValueError(f"it has no key {missing[0]!r}")
        return found

    return ((number, partial(fields, line)) for number, line in file.filled_lines())


def _labels(rows: _Rows, id_column: str, label_column: str) -> list[Label]:
    labels, problems = [], []
    for line, read_fields in rows:
        try:
            fields = read_fields()
        except (ValueError, RecursionError) as error:
            problems.append(f"Line {line}: {error}.")
        else:
            id, value = _trimmed(fields[id_column]), _trimmed(fields[label_column])
            labels.append(Label(id, None if value == "" else value, f"line {line}"))
    if problems:
        raise BadLabelsError(problems)
    return labels


def _trimmed(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value


def _read_json(cells: CellReader, value: Any) -> Any:
    """A scalar is read as a cell is, since an export may well spell true as 1 or "1"."""
    if isinstance(value, list | dict) or not cells.knows_the_type:
        return value
    return cells.read(value if isinstance(value, str) else json.dumps(value))


def _recent_outputs(current: Runtime, function: str | None) -> list[Json]:
    if function is None:
        return []
    newest_first = (SortBy("created", "desc"),)
    query = Query(
        tags=(function, ONLINE), sort=newest_first, take=_RECENT_CALLS, attachments="none"
    )
    return [document["output"] for document in current.stores.traces.select(query)]
