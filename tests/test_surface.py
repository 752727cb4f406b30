from pathlib import Path

from tests.surface import surface


def test_the_public_surface_is_the_recorded_one():
    """What is recorded has been released: it may gain names, but never lose or change one."""
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()
