"""Time in whole minutes, numbered from the year 1, and the rows that cover a run of them."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from great_ai.tracing.trace import timestamp

HOUR = 60
DAY = 24 * HOUR
WIDTHS = (1, 10, HOUR, DAY)
"""Each call is counted in one row of each width. Each width is a multiple of the one before."""

MINUTE_CHARACTERS = len("2030-01-31T09:30")
_MINUTE = timedelta(minutes=1)
END_OF_TIME = (datetime.max - datetime.min) // _MINUTE + 1


class Span(NamedTuple):
    """The rows of one width that start from the minute `first` up to, but not at, `end`."""

    width: int
    first: int
    end: int


def minute_of(created: str) -> int:
    return (datetime.fromisoformat(created[:MINUTE_CHARACTERS]) - datetime.min) // _MINUTE


def round_down(minute: int, width: int) -> int:
    return minute - minute % width


def first_stamp(minute: int) -> str:
    return timestamp(datetime.min + minute * _MINUTE)


def last_stamp(minute: int) -> str:
    return f"{first_stamp(minute)[:MINUTE_CHARACTERS]}:59.999999"


def cover(first: int, end: int, widths: tuple[int, ...] = WIDTHS) -> Iterator[Span]:
    """The fewest rows that hold just these minutes: wide ones, and narrower ones at each end."""
    if first >= end:
        return
    width, narrower = widths[-1], widths[:-1]
    inner_first, inner_end = round_down(first + width - 1, width), round_down(end, width)
    if inner_first >= inner_end:
        yield from cover(first, end, narrower)
        return
    yield from cover(first, inner_first, narrower)
    yield Span(width, inner_first, inner_end)
    yield from cover(inner_end, end, narrower)


def joined(spans: Iterable[Span]) -> list[Span]:
    """The same rows in fewer spans."""
    result: list[Span] = []
    for span in spans:
        if result and (result[-1].width, result[-1].end) == (span.width, span.first):
            result[-1] = result[-1]._replace(end=span.end)
        else:
            result.append(span)
    return result
