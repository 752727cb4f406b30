"""Time the service's function."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from time import perf_counter

from ..app import recognise


def timings(texts: Sequence[str], longest: int) -> Iterator[str]:
    """Lines of a report: loading, the texts in turn, then one text of each of three lengths."""
    yield f"Loading the model: {_seconds(['']):.1f} s"
    yield f"{len(texts):,} documents in turn: {len(texts) / _seconds(texts):.1f} a second"
    for length in (longest // 16, longest // 4, longest):
        text = "".join(islice(cycle("\n\n".join(texts) + "\n\n"), length))
        yield f"One text of {length:,} characters: {_seconds([text]):.2f} s"


def _seconds(texts: Iterable[str]) -> float:
    start = perf_counter()
    for text in texts:
        recognise(text)
    return perf_counter() - start
