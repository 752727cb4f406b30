from great_ai import GreatAI
from tests.surface import RECORD, extends, surface


def by_owner(lines):
    """Each line, with the name of the class that it stands under if it is a member's."""
    owner = ""
    for line in lines:
        if line.startswith(" "):
            yield owner, line
        else:
            owner = line.partition("(")[0]
            yield "", line


def test_every_public_name_is_recorded():
    assert set(by_owner(surface())) - set(by_owner(RECORD.read_text().splitlines())) == set()


def test_what_is_recorded_has_been_released_and_may_only_grow():
    current = list(by_owner(surface()))
    lost = [
        earlier
        for owner, earlier in by_owner(RECORD.read_text().splitlines())
        if not any(owner == own and extends(line, earlier) for own, line in current)
    ]
    assert lost == []


def test_a_changed_default_or_order_is_no_extension():
    assert extends("f(a, b=1, *, c=2)", "f(a, b=1)")
    assert not any(extends(line, "f(a, b=1)") for line in ("f(a, b=2)", "f(b=1, a)", "g(a, b=1)"))


def test_the_app_is_an_asgi_app_and_no_more():
    app = GreatAI.create(lambda: None).app
    assert callable(app)
    assert [name for name in dir(app) if not name.startswith("_")] == []
