"""Long lists of numbers are stored as arrays, and nothing about them changes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai.values import number_lists
from great_ai.values.decoding import decode
from great_ai.values.encoding import encode
from great_ai.values.number_lists import with_arrays_for_lists
from great_ai.values.wire import untag

MANY = 2**15
nested = st.one_of(
    st.recursive(leaves, lambda inner: st.lists(inner, max_size=3))
    for leaves in (st.integers(), st.floats(), st.integers(0, 2) | st.floats() | st.booleans())
)


@given(nested)
def test_any_lists_come_back_the_same(value):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(number_lists, "_FEWEST_NUMBERS", 1)
        stored = with_arrays_for_lists(encode({"value": value}))
    assert repr(decode(stored)) == repr({"value": value})
    assert untag(stored) == untag(encode({"value": value}))


@pytest.mark.parametrize(
    ("number", "dtype"),
    [(255, "|u1"), (-1000, "<i2"), (2**30, "<i4"), (-(2**63), "<i8"), (1 / 3, "<f8")],
)
def test_a_long_list_takes_the_smallest_type_that_holds_it(number, dtype):
    stored = with_arrays_for_lists([number] * MANY)
    assert stored["dtype"] == dtype
    assert decode(stored) == [number] * MANY


@pytest.mark.parametrize(
    "value",
    [[1 / 3] * 4096, [0.5] * MANY, [1, 1 / 3] * MANY, [True] * MANY, [[100] * MANY, [100]]],
    ids=["embedding", "short numbers", "mixed", "booleans", "ragged"],
)
def test_other_lists_stay_lists(value):
    assert with_arrays_for_lists(value) is value
