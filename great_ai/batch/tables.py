"""Tables and JSON Lines as people and spreadsheets save them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
# With the last, which no text holds, a lone column's cells keep their commas.
_DELIMITERS = (",", ";", "\t", "|", "\x1f")
_LINES_TO_FIND_THE_HEADER_IN = 50


class TextFile:
    """A file that can be read again and again. A wrong kind or encoding is refused at once."""

    def __init__(self, name: str, open_bytes: Callable[[], IO[bytes]]) -> None:
        self.name = name
        self._open_bytes = open_bytes
        suffix = PurePath(name).suffix.lower()
        self.is_json = suffix in _JSON_SUFFIXES
        if suffix in _WORKBOOK_SUFFIXES:
            raise ValueError(f"{name} is a workbook. Save its sheet as CSV UTF-8.")
        for _ in self.lines():
            pass

    @classmethod
    def at(cls, path: Path) -> "TextFile":
        if not path.is_file():
            raise FileNotFoundError(f"There is no file {path}.")
        return cls(path.name, lambda: path.open("rb"))

    def lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._open_bytes(), encoding="utf-8-sig") as file:
            try:
                yield from file
            except UnicodeDecodeError:
                raise ValueError(f"{self.name} is not UTF-8. Save it again as UTF-8.") from None

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in enumerate(self.lines(), 1) if line.strip())


class MissingColumnsError(ValueError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(names)
        self.names = names


def json_fields(line: str, names: Collection[str], holding: str) -> dict[str, Any]:
    """A line's object. A key that is one of `names`, however spelled, is also under that name."""
    if line.lstrip().startswith("["):  # alone, the first line of a list would be called no JSON
        raise ValueError(f"each line must be one JSON object of {holding}, and not a list")
    try:
        value = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON ({error.msg}, column {error.colno})") from None
    if not isinstance(value, dict):
        raise ValueError(f"each line must be one JSON object of {holding}")
    renamed = zip(_match(value, names), value.values(), strict=True)
    return {name: item for name, item in renamed if name is not None} | value


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _match(headings: Iterable[str], names: Collection[str]) -> list[str | None]:
    """The name that each column or key stands for."""
    loosely = {_plain(name): name for name in names}
    return [each if each in names else loosely.get(_plain(each)) for each in headings]


class _Layout(NamedTuple):
    line: int
    delimiter: str
    is_padded: bool
    header: list[str]

    @property
    def width(self) -> int:
        return sum(map(bool, self.header))


def _layouts(file: TextFile) -> list[_Layout]:
    """Each way to take one of the first lines for the header."""
    lines = enumerate(islice(file.lines(), _LINES_TO_FIND_THE_HEADER_IN), 1)
    return [
        _Layout(number, delimiter, f"{delimiter} " in line, cells)
        for number, line in lines
        for delimiter in _DELIMITERS
        if (delimiter in line or delimiter == _DELIMITERS[-1]) and len(line) < 2**16
        for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]


def likely_headings(file: TextFile) -> list[str]:
    """What to offer somebody who has not named any column yet."""
    if file.is_json:
        for _, line in islice(file.filled_lines(), 1):
            return list(json_fields(line, (), "fields by name"))
    layouts = [layout for layout in _layouts(file) if layout.width]
    split = [layout for layout in layouts if layout.width > 1] or layouts
    if not split:
        return []
    # Of equally common shapes the first wins, and the header comes before any decimal commas.
    shapes = Counter((layout.delimiter, len(layout.header)) for layout in split)
    [(shape, _)] = shapes.most_common(1)
    fitting = [layout for layout in split if (layout.delimiter, len(layout.header)) == shape]
    header = max(fitting, key=lambda layout: layout.width).header
    return list(dict.fromkeys(filter(None, map(str.strip, header))))


Record = list[str] | csv.Error


class Table:
    """The columns of some names, under whichever line of the file names the most of them.

    Raises:
        MissingColumnsError: One of `required` has no column, or none of `names` has.
    """

    def __init__(
        self, file: TextFile, names: Collection[str], required: Iterable[str], max_cell_bytes: int
    ) -> None:
        csv.field_size_limit(max_cell_bytes)
        self._file = file
        self._layout = _find_header(_layouts(file), names)
        self.delimiter = self._layout.delimiter
        named = _match(self._layout.header, names)
        self.columns = {name: index for index, name in enumerate(named) if name}
        missing = [name for name in required if name not in self.columns]
        if missing or not self.columns:
            raise MissingColumnsError(missing)
        if repeated := [name for name in self.columns if named.count(name) > 1]:
            raise ValueError(f"{file.name} has two columns for {repeated[0]!r}. Rename one.")

    def records(self) -> Iterator[tuple[int, Record]]:
        """Each row that is not empty, with the line on which it begins."""
        layout = self._layout
        lines = islice(self._file.lines(), layout.line, None)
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

    def cells(self, record: Record) -> dict[str, str]:
        """A row's cell for each name. Raises `ValueError` if the row is malformed."""
        if isinstance(record, csv.Error):
            raise ValueError(str(record))
        width = len(self._layout.header)
        if any(map(str.strip, record[width:])):
            raise ValueError(
                f"{len(record)} cells under {width} columns; "
                f"put quotes around a cell that holds {self.delimiter!r}"
            )
        padded = record + [""] * (width - len(record))
        return {name: padded[index] for name, index in self.columns.items()}

    def column(self, name: str) -> Iterator[str]:
        index = self.columns[name]
        return (c[index] for _, c in self.records() if isinstance(c, list) and index < len(c))


def _find_header(layouts: list[_Layout], names: Collection[str]) -> _Layout:
    def count_named(layout: _Layout) -> int:
        return len(set(filter(None, _match(layout.header, names))))

    most = max(map(count_named, layouts), default=0)
    fitting = [layout for layout in layouts if count_named(layout) == most]
    fitting.sort(key=lambda layout: (layout.line, -layout.width))
    best = fitting[0] if fitting else _Layout(0, "", False, [])
    if best.width == 1:  # it may be a title that reads like a name, right above the header
        below = next((each.line for each in layouts if each.line > best.line and each.width), 0)
        best = next((each for each in fitting if each.line == below and each.width > 1), best)
    return best
