"""Histograms of latency with logarithmic bins, as in DDSketch (arXiv 1908.10693).

The bins are fixed, so histograms add and subtract. They are part of the stored format.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate

# Each bin is 1.8% wider than the last, so its middle is within 0.9% of all that it holds.
_GROWTH = 1.018
_SMALLEST_MS = 1e-5
_UPPER_EDGES = [_SMALLEST_MS * _GROWTH**number for number in range(2000)]

_bin_of = partial(bisect_left, _UPPER_EDGES)


def histogram(milliseconds: Iterable[float]) -> dict[str, int]:
    """How many fall into each bin. A bin's name is its number."""
    counts = Counter(map(_bin_of, milliseconds))
    return dict(zip(map(str, counts), counts.values(), strict=True))


def percentiles(sums: Mapping[str, int], percents: Sequence[int]) -> list[float] | None:
    """By nearest rank, in milliseconds. Sums that are not bins are passed over."""
    bins = sorted((int(name), count) for name, count in sums.items() if name.isdecimal())
    so_far = list(accumulate(max(count, 0) for _, count in bins))
    if not any(so_far):
        return None
    places = [bisect_left(so_far, so_far[-1] * percent / 100) for percent in percents]
    return [_middle(bins[place][0]) for place in places]


def _middle(number: int) -> float:
    if number == 0:
        return 0.0
    middle = _SMALLEST_MS * _GROWTH**number * 2 / (1 + _GROWTH)
    return float(f"{middle:.4g}")
