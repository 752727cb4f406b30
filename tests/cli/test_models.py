import pytest

from great_ai.cli import files, models
from great_ai.large_file import LargeFileLocal
from tests.cli.test_files import invoke
from tests.large_file.machines import write


@pytest.fixture
def command(capsys):
    for name in ("spam", "spam", "spam", "other"):
        write(LargeFileLocal, name, b"")
    return lambda *arguments, status=0: invoke(models.app, capsys, *arguments, status=status)


def test_promote_and_roll_back(command):
    assert "production of spam now points at version 0" in command("promote", "spam", "0")
    assert "only ever been on version 0" in command("rollback", "spam", status=1)
    assert command("promote", "spam", "latest", "--json")["version"] == 2
    command("promote", "spam", "1", "--alias", "canary")
    assert "back at version 0" in command("rollback", "spam")
    assert command("list").splitlines() == [
        "NAME   VERSIONS  ALIASES",
        "other  0",
        "spam   0-2       canary=1, production=0",
    ]
    assert [model["name"] for model in command("list", "--alias", "canary", "--json")] == ["spam"]


def test_mistakes_name_what_exists(command):
    assert "one of: 0, 1, 2" in command("promote", "spam", "9", status=1)
    assert "other, spam" in command("promote", "spma", "0", status=1)
    assert "no alias 'production'" in command("rollback", "spam", status=1)


def test_a_model_is_deleted_once_its_alias_is_removed(command, capsys):
    command("promote", "spam", "0")
    assert "models unalias spam" in invoke(files.app, capsys, "delete", "spam", status=1)
    command("unalias", "spam", "--alias", "production")
    invoke(files.app, capsys, "delete", "spam")
    assert LargeFileLocal("spam").versions == []
