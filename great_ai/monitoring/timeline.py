"""A period, cut into buckets that begin at round times."""

from datetime import UTC, datetime, timedelta

_MOST_BUCKETS = 40
_WIDTHS = [
    *(timedelta(seconds=n) for n in (1, 2, 5, 10, 15, 30)),
    *(timedelta(minutes=n) for n in (1, 2, 5, 10, 15, 30)),
    *(timedelta(hours=n) for n in (1, 2, 3, 6, 12)),
    *(timedelta(days=n) for n in (1, 2)),
    *(timedelta(weeks=2**n) for n in range(15)),
]
_A_MONDAY = datetime(1, 1, 1, tzinfo=UTC)


def moment(created: str) -> datetime:
    return datetime.fromisoformat(created).replace(tzinfo=UTC)


class Timeline:
    """The last bucket also takes what lies ahead, as another machine's clock may."""

    def __init__(self, start: datetime, now: datetime, narrowest: timedelta = _WIDTHS[0]) -> None:
        self.start, self.now = min(start, now), now
        widths = [width for width in _WIDTHS if width >= narrowest]
        self.width = next(w for w in widths if (now - self.start) / w < _MOST_BUCKETS - 1)
        first = self.start - (self.start - _A_MONDAY) % self.width
        self.starts = [first + i * self.width for i in range((now - first) // self.width + 1)]
