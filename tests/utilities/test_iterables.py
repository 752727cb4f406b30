import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai.utilities import chunk, unchunk, unique


@given(st.lists(st.none() | st.integers()), st.integers(1, 9))
def test_chunks_are_full_but_the_last_and_flatten_back(values, size):
    chunks = list(chunk(values, size))
    assert all(len(each) == size for each in chunks[:-1])
    assert all(0 < len(each) <= size for each in chunks)
    assert list(unchunk([None, *chunks, None])) == values


def test_both_are_lazy():
    assert next(unchunk(chunk(itertools.count(5), 3))) == 5


@pytest.mark.parametrize("size", [0, -1, 2.5, None])
def test_a_bad_size_is_refused_at_the_call(size):
    with pytest.raises(ValueError, match="chunk_size"):
        chunk([1], size)


def test_unique_keeps_first_occurrences_in_order():
    assert unique(iter([3, 1, 3, 2, 1])) == [3, 1, 2]
    assert unique([[1, "a"], [2, "b"], [1, "c"]], key=lambda row: row[0]) == [[1, "a"], [2, "b"]]
