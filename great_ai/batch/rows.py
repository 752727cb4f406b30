"""Reading a file of arguments, one call a row."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from great_ai.batch.cells import reader_for
from great_ai.batch.tables import MissingColumnsError, Record, Table, TextFile, json_fields
from great_ai.prediction.signature import Signature


class Row(NamedTuple):
    line: int
    arguments: dict[str, Any]
    problem: str | None = None


def read_rows(
    path: Path, signature: Signature, max_cell_bytes: int, secrets: Collection[str] = ()
) -> Iterator[Row]:
    """Each row's converted arguments, or what is wrong with it. The header is checked at once."""
    file = TextFile.at(path)
    if file.is_json:
        return _json_rows(file, signature)
    required = [name for name, is_required in signature.parameters.items() if is_required]
    try:
        table = Table(file, signature.annotations, required, max_cell_bytes)
    except MissingColumnsError as error:
        raise ValueError(
            f"{file.name} has no column for {', '.join(error.names) or 'any parameter'}. "
            f"Its header must name the parameters: {', '.join(signature.annotations)}."
        ) from None
    return _table_rows(table, signature, secrets)


def _row(line: int, convert: Callable[[], dict[str, Any]]) -> Row:
    try:
        return Row(line, convert())
    except ValueError as error:
        return Row(line, {}, str(error))
    except Exception as error:  # from a validator of the user's own model
        return Row(line, {}, f"checking it raised {type(error).__name__}")


def _json_rows(file: TextFile, signature: Signature) -> Iterator[Row]:
    def convert(line: str) -> dict[str, Any]:
        fields = json_fields(line, signature.annotations, "arguments by name")
        return signature.converter.convert(fields)

    for number, line in file.filled_lines():
        yield _row(number, partial(convert, line))


def _table_rows(table: Table, signature: Signature, secrets: Collection[str]) -> Iterator[Row]:
    readers = {
        name: reader_for(signature.annotations[name], table.delimiter, partial(table.column, name))
        for name in table.columns
    }

    def convert(record: Record) -> dict[str, Any]:
        form = {}
        for name, cell in table.cells(record).items():
            try:
                if cell.strip():
                    form[name] = [readers[name](cell)]
                elif signature.parameters[name]:
                    form[name] = [""]
            except ValueError as error:
                reason = "unclear; write it as 1234.5 or 2026-12-31" if name in secrets else error
                raise ValueError(f"{name}: {reason}") from None
        return signature.converter.convert_form(form)

    for line, record in table.records():
        yield _row(line, partial(convert, record))
