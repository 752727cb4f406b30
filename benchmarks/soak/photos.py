"""Random bytes of a photo's size, which the stores keep as attachments."""

from random import Random

PHOTO_BYTES = 1_200_000
POPULAR_PHOTOS = range(-3, 0)
"""The seeds of the photos that are sent again and again. Other photos take their call's number."""


def make_photo(seed: int) -> bytes:
    return Random(f"photo {seed}").randbytes(PHOTO_BYTES)
