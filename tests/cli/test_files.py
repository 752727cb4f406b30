import json
import subprocess
import sys
from pathlib import Path

import pytest

from great_ai.cli import files, large_file
from great_ai.cli.reporting import run


@pytest.fixture(autouse=True)
def some_files():
    Path("a.txt").write_text("first")
    Path("bundle").mkdir()
    Path("bundle/b.txt").write_text("second")


@pytest.fixture(params=["local", "s3", "mongo"])
def store(request):
    """The flags that choose a back end."""
    if request.param == "local":
        return ["--backend", "local"]
    save_secrets("secrets.ini", request.getfixturevalue(f"{request.param}_credentials"))
    return ["--backend", request.param.upper(), "--secrets", "secrets.ini"]


def save_secrets(path, credentials):
    Path(path).write_text("".join(f"{key.upper()} = {v}\n" for key, v in credentials.items()))


def invoke(app, capsys, *arguments, status=0):
    with pytest.raises(SystemExit) as end:
        run(app, arguments, "great-ai")
    output = capsys.readouterr()
    assert end.value.code == status, output.err
    if status:
        return output.err
    return json.loads(output.out) if "--json" in arguments else output.out


@pytest.fixture
def command(capsys):
    return lambda *arguments, status=0: invoke(files.app, capsys, *arguments, status=status)


def test_push_pull_list_and_delete(command, store):
    assert "Nothing is stored" in command("list", *store)
    assert "Pushed bundle:0 to " in command("push", "a.txt", "bundle/", *store)
    Path("a.txt").write_text("changed")
    assert command("push", "a.txt", "--json", *store) == [{"name": "a.txt", "version": 1}]

    old, new, bundle = map(Path, command("pull", "a.txt:0", "a.txt", "bundle", *store).splitlines())
    texts = [path.read_text() for path in (old, new, bundle / "b.txt")]
    assert texts == ["first", "changed", "second"]
    assert command("list", *store).splitlines()[1:] == ["a.txt   0-1", "bundle  0"]

    assert "Deleted a.txt" in command("delete", "a.txt", *store)
    assert command("list", "--json", *store) == [{"name": "bundle", "versions": [0], "aliases": {}}]
    assert "no version of 'a.txt'" in command("pull", "a.txt", *store, status=1)


def test_nothing_is_pushed_unless_all_paths_are_good(command):
    Path("my model").touch()
    assert "absent does not exist" in command("push", "a.txt", "absent", status=1)
    assert "not a valid name" in command("push", "a.txt", "my model", status=1)
    assert command("list", "--json") == []


def test_the_store_is_found_without_flags(command, s3_credentials):
    save_secrets("s3.ini", s3_credentials)
    assert "S3 bucket" in command("push", "a.txt")
    assert "a.txt" in command("list", "--backend", "s3")
    assert "no credentials" in command("list", "--backend", "mongodb", status=1)


@pytest.mark.parametrize(("kind", "location"), [("s3", "S3"), ("mongo", "MongoDB")])
def test_secrets_alone_choose_the_back_end(command, request, kind, location):
    save_secrets("secrets.ini", request.getfixturevalue(f"{kind}_credentials"))
    assert location in command("list", "--secrets", "secrets.ini")


def test_a_faulty_secrets_file_is_explained(command):
    Path("secrets.ini").write_text("a = 1\na = 2")
    assert "line 2" in command("list", "-s", "secrets.ini", status=1)
    assert "absent.ini" in command("list", "-s", "absent.ini", status=1)


def test_the_old_spelling_takes_several_values_after_a_flag(command, store, capsys):
    large_file.main([*store, "-p", "a.txt", "bundle"])
    large_file.main([*store, "--delete", "bundle", "--push", "a.txt", "-c", "a.txt:0", "bundle"])
    assert "bundle-0\n" in capsys.readouterr().out
    assert command("list", *store).splitlines()[1:] == ["a.txt  0-1"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [("-b local -p a.txt", 0), ("-b local -c absent", 1), ("-b local", 2), ("-b ftp -p a.txt", 2)],
)
def test_the_old_spelling_as_a_module(arguments, status):
    command = [sys.executable, "-m", "great_ai.large_file", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == status
    assert "Traceback" not in result.stderr
