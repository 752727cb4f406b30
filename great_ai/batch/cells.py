"""Numbers and dates as people and spreadsheets spell them."""

import re
import types
from collections.abc import Callable, Iterable
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Union, get_args, get_origin
from unicodedata import normalize

_GROUPING = re.compile(r"(?<=\d)[ \u00a0\u202f'\u2019](?=\d{3}\b)")
_ACCOUNTING_MINUS = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")
_SPELLINGS = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{2})*(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?"),
}
_YEAR_FIRST = re.compile(r"\d{4}\D|\d{8}$")

Reader = Callable[[str], str]
"""Gives a cell in the spelling that pydantic reads. Raises `ValueError` rather than guess."""


def reader_for(annotation: Any, delimiter: str, column: Callable[[], Iterable[str]]) -> Reader:
    """`column` reads the whole column again, to settle a cell that has two meanings."""
    classes = _classes_in(annotation)
    if not classes or classes & {str, Any, object}:
        return lambda cell: cell
    if all(isinstance(cls, type) and _is_number(cls) for cls in classes):
        return _Numbers(delimiter, column, is_whole=classes == {int}).read
    if classes <= {date, datetime}:
        return _Dates(column).read
    return str.strip


def _classes_in(annotation: Any) -> set[Any]:
    if get_origin(annotation) is Annotated:
        return _classes_in(get_args(annotation)[0])
    if get_origin(annotation) in (Union, types.UnionType):
        return set().union(*map(_classes_in, get_args(annotation))) - {type(None)}
    return {get_origin(annotation) or annotation}


def _is_number(cls: type) -> bool:
    return cls in (int, float, Decimal) or any(base.__name__ == "number" for base in cls.__mro__)


class _Numbers:
    def __init__(self, delimiter: str, column: Callable[[], Iterable[str]], is_whole: bool) -> None:
        self._delimiter, self._column, self._is_whole = delimiter, column, is_whole

    def read(self, cell: str) -> str:
        readings = _number_readings(cell)
        if len({*readings.values()}) < 2:
            return next(iter(readings.values()), cell.strip())
        if self._decimal_mark is not None:
            return readings[self._decimal_mark]
        if self._is_whole and not cell.strip().endswith("000"):  # 1,200 is then not 1.2
            return min(readings.values(), key=len)
        usual_mark = "," if self._delimiter == ";" else "."
        if usual_mark in cell:
            return readings[usual_mark]
        raise ValueError(
            f"{cell!r} could be {' or '.join(readings.values())}. "
            "Write it without a thousands separator, or with another number of decimals."
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        return _only_reading_in(map(_number_readings, self._column()))


def _number_readings(cell: str) -> dict[str, str]:
    """The number under each decimal mark with which the cell is well formed."""
    text = _GROUPING.sub("", normalize("NFKC", cell).strip().replace("\u2212", "-"))
    text = _ACCOUNTING_MINUS.sub(lambda match: f"-{match[1] or match[2]}", text)
    return {
        mark: text.replace("," if mark == "." else ".", "").replace(",", ".")
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


class _Dates:
    def __init__(self, column: Callable[[], Iterable[str]]) -> None:
        self._column = column

    def read(self, cell: str) -> str:
        readings = _date_readings(cell)
        if not readings:
            raise ValueError(f"{cell!r} is not a whole date. Write it as 2026-12-31.")
        if len({*readings.values()}) == 1:
            return next(iter(readings.values()))
        if self._order is None:
            either = " or ".join(reading[:10] for reading in readings.values())
            raise ValueError(f"{cell!r} could be {either}. Write it in that form.")
        return readings[self._order]

    @cached_property
    def _order(self) -> str | None:
        return _only_reading_in(map(_date_readings, self._column()))


def _date_readings(cell: str) -> dict[str, str]:
    """The moment under each order of day and month with which the cell is a date."""
    from dateutil.parser import parse

    def read(is_day_first: bool, default: datetime = datetime(2000, 1, 1)) -> datetime:
        return parse(text, dayfirst=is_day_first, default=default)

    text = cell.strip()
    try:
        month_first = read(False)
        if month_first != read(False, datetime(2004, 3, 3)):  # a part of it is missing
            return {}
    except (ValueError, OverflowError):
        return {}
    leading = re.match(r"(\d{1,2})([./-]) ?\d", text)
    if _YEAR_FIRST.match(text) or not leading:
        is_serial_number = text.isdigit() and len(text) != 8
        return {} if is_serial_number else dict.fromkeys(("day", "month"), month_first.isoformat())
    day_first = read(True)
    readings = {"day": day_first} if day_first.day == int(leading[1]) else {}
    if month_first.month == int(leading[1]) and leading[2] != ".":  # dots mean day first
        readings["month"] = month_first
    return {order: moment.isoformat() for order, moment in readings.items()}


def _only_reading_in(column: Iterable[dict[str, str]]) -> str | None:
    """The convention that the column's unambiguous cells agree on, if there is one."""
    found = {convention for readings in column if len(readings) == 1 for convention in readings}
    return found.pop() if len(found) == 1 else None
