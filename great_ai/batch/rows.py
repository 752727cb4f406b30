"""Reading a file of arguments, one call a row."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from great_ai.batch.cells import reader_for
from great_ai.prediction.signature import Signature

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
# With the last, which no text holds, a lone column's cells keep their commas.
_DELIMITERS = (",", ";", "\t", "|", "\x1f")
_LINES_TO_FIND_THE_HEADER_IN = 50


class Row(NamedTuple):
    line: int
    arguments: dict[str, Any]
    problem: str | None = None


def read_rows(
    path: Path, signature: Signature, max_cell_bytes: int, secrets: Collection[str] = ()
) -> Iterator[Row]:
    """Each row's converted arguments, or what is wrong with it. The header is checked at once."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise ValueError(f"{path.name} is a workbook. Save its sheet as CSV UTF-8.")
    for _ in _lines(path):  # so that a wrong encoding is found before any work is done
        pass
    if path.suffix.lower() in _JSON_SUFFIXES:
        return _json_rows(path, signature)
    csv.field_size_limit(max_cell_bytes)
    return _Table(path, signature, secrets).rows()


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig") as file:
        try:
            yield from file
        except UnicodeDecodeError:
            raise ValueError(f"{path.name} is not UTF-8. Save it again as UTF-8.") from None


def _row(line: int, convert: Callable[[], dict[str, Any]]) -> Row:
    try:
        return Row(line, convert())
    except ValueError as error:
        return Row(line, {}, str(error))
    except Exception as error:  # from a validator of the user's own model
        return Row(line, {}, f"checking it raised {type(error).__name__}")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _match(names: Iterable[str], signature: Signature) -> list[str | None]:
    """The parameter that each column or key stands for."""
    loosely = {_plain(name): name for name in signature.annotations}
    return [n if n in signature.annotations else loosely.get(_plain(n)) for n in names]


def _json_rows(path: Path, signature: Signature) -> Iterator[Row]:
    def convert(line: str) -> dict[str, Any]:
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            raise ValueError(f"not JSON ({error.msg}, column {error.colno})") from None
        if not isinstance(value, dict):
            raise ValueError("each line must be one JSON object of arguments by name")
        renamed = dict(zip(_match(value, signature), value.values(), strict=True))
        return signature.converter.convert({**renamed, **value})

    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            yield _row(number, partial(convert, line))


class _Layout(NamedTuple):
    line: int
    delimiter: str
    is_padded: bool
    header: list[str]


class _Table:
    def __init__(self, path: Path, signature: Signature, secrets: Collection[str]) -> None:
        self._path, self._signature, self._secrets = path, signature, secrets
        self._layout = self._find_header()
        parameters = _match(self._layout.header, signature)
        self._columns = {name: index for index, name in enumerate(parameters) if name}
        if repeated := [name for name in self._columns if parameters.count(name) > 1]:
            raise ValueError(f"{path.name} has two columns for {repeated[0]!r}. Rename one.")
        self._readers = {
            name: reader_for(
                signature.annotations[name], self._layout.delimiter, partial(self._column, index)
            )
            for name, index in self._columns.items()
        }

    def rows(self) -> Iterator[Row]:
        for line, cells in self._records():
            yield _row(line, partial(self._convert, cells))

    def _find_header(self) -> _Layout:
        """The line, and the way to split it, that names the most parameters."""
        lines = enumerate(islice(_lines(self._path), _LINES_TO_FIND_THE_HEADER_IN), 1)
        layouts = [
            _Layout(number, delimiter, f"{delimiter} " in line, cells)
            for number, line in lines
            for delimiter in _DELIMITERS
            if (delimiter in line or delimiter == _DELIMITERS[-1]) and len(line) < 2**16
            for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        ]

        def named(layout: _Layout) -> set[str]:
            return set(filter(None, _match(layout.header, self._signature)))

        def width(layout: _Layout) -> int:
            return sum(map(bool, layout.header))

        most = max((len(named(layout)) for layout in layouts), default=0)
        fitting = [layout for layout in layouts if len(named(layout)) == most]
        fitting.sort(key=lambda layout: (layout.line, -width(layout)))
        best = fitting[0] if fitting else _Layout(0, "", False, [])
        if (
            width(best) == 1
        ):  # it may be a title that reads like a parameter, right above the header
            below = next(
                (each.line for each in layouts if each.line > best.line and width(each)), 0
            )
            best = next((each for each in fitting if each.line == below and width(each) > 1), best)
        required = [name for name, is_required in self._signature.parameters.items() if is_required]
        missing = [name for name in required if name not in named(best)]
        if missing or not named(best):
            raise ValueError(
                f"{self._path.name} has no column for {', '.join(missing) or 'any parameter'}. "
                f"Its header must name the parameters: {', '.join(self._signature.annotations)}."
            )
        return best

    def _records(self) -> Iterator[tuple[int, list[str] | csv.Error]]:
        layout = self._layout
        lines = islice(_lines(self._path), layout.line, None)
        reader = csv.reader(
            lines, delimiter=layout.delimiter, skipinitialspace=layout.is_padded, strict=True
        )
        while True:
            line = layout.line + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                last = layout.line + reader.line_num
                yield line, csv.Error(f"{error}, in what runs to line {last}; check its quotes")
            else:
                is_header_again = len(cells) > 1 and cells == layout.header
                if any(map(str.strip, cells)) and not is_header_again:
                    yield line, cells

    def _column(self, index: int) -> Iterator[str]:
        return (c[index] for _, c in self._records() if isinstance(c, list) and index < len(c))

    def _convert(self, cells: list[str] | csv.Error) -> dict[str, Any]:
        if isinstance(cells, csv.Error):
            raise ValueError(str(cells))
        width = len(self._layout.header)
        if any(map(str.strip, cells[width:])):
            raise ValueError(
                f"{len(cells)} cells under {width} columns; "
                f"put quotes around a cell that holds {self._layout.delimiter!r}"
            )
        form = {}
        for name, index in self._columns.items():
            cell = cells[index] if index < len(cells) else ""
            try:
                if cell.strip():
                    form[name] = [self._readers[name](cell)]
                elif self._signature.parameters[name]:
                    form[name] = [""]
            except ValueError as error:
                reason = (
                    "unclear; write it as 1234.5 or 2026-12-31" if name in self._secrets else error
                )
                raise ValueError(f"{name}: {reason}") from None
        return self._signature.converter.convert_form(form)
