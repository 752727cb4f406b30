"""Batching, flattening and deduplicating."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from numbers import Integral
from typing import Any, TypeVar

T = TypeVar("T")


def chunk(values: Iterable[T], chunk_size: int) -> Iterator[list[T]]:
    """Lazily cut values into lists of `chunk_size`; the last may be shorter.

    Examples:
        >>> list(chunk(range(5), 2))
        [[0, 1], [2, 3], [4]]
    """
    if not isinstance(chunk_size, Integral) or chunk_size < 1:
        raise ValueError(f"chunk_size must be a whole number from 1 up, not {chunk_size!r}")
    iterator = iter(values)
    return iter(lambda: list(islice(iterator, chunk_size)), [])


def unchunk(chunks: Iterable[Iterable[T] | None]) -> Iterator[T]:
    """Lazily flatten chunks, skipping `None`, which a parallel map gives for a failed one.

    Examples:
        >>> list(unchunk([[0, 1], None, [4]]))
        [0, 1, 4]
    """
    return (value for values in chunks if values is not None for value in values)


def unique(values: Iterable[T], *, key: Callable[[T], Hashable] = lambda value: value) -> list[T]:
    """Keep the first of the values that share a key, in their order.

    Args:
        values: What to choose from.
        key: Gives a value's hashable identity; by default, the value itself.

    Examples:
        >>> unique(["b", "A", "B", "a"], key=str.lower)
        ['b', 'A']
    """
    firsts: dict[Any, T] = {}
    for value in values:
        firsts.setdefault(key(value), value)
    return list(firsts.values())
