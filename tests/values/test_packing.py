from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai.values.packing import pack, unpack


@given(st.data(), st.sampled_from([1, 2, 4, 8, 16]), st.integers(0, 3000))
def test_every_bit_comes_back(data, item_bytes, count):
    item = st.binary(min_size=item_bytes, max_size=item_bytes)
    distinct = data.draw(st.lists(item, min_size=1, max_size=20))
    content = b"".join(distinct[n * n % len(distinct)] for n in range(count))
    packed = pack(content, item_bytes)
    assert unpack(packed) == content
    assert len(packed) <= len(content) + 1


@pytest.mark.parametrize(
    ("distinct", "bytes_an_item"), [(256, 1), (257, 2), (65_536, 2), (65_537, 8)]
)
def test_an_item_takes_as_many_bytes_as_tell_the_values_apart(distinct, bytes_an_item):
    array = np.arange(10**6) % distinct / 255
    packed = pack(array.tobytes(), 8)
    assert len(packed) // len(array) == bytes_an_item
    assert unpack(packed) == array.tobytes()


def test_a_stored_palette_opens():
    """The sample is never regenerated."""
    packed = Path(__file__).with_name("palette.bin").read_bytes()
    assert packed.startswith(b"P")
    assert np.frombuffer(unpack(packed), "<f8").tolist() == [n % 3 / 2 for n in range(100)]
