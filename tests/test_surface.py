from pathlib import Path

from great_ai import GreatAI
from tests.surface import surface


def test_the_public_surface_is_the_recorded_one():
    """What is recorded has been released: it may gain names, but never lose or change one."""
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_the_app_is_an_asgi_app_and_no_more():
    app = GreatAI.create(lambda: None).app
    assert callable(app)
    assert [name for name in dir(app) if not name.startswith("_")] == []
