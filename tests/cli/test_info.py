import json
from importlib.metadata import version
from pathlib import Path

from tests.server.running import great_ai


def test_it_names_the_stores_and_keys_and_creates_nothing(tmp_path):
    result = great_ai("info", "--json", env={"GREAT_AI_API_KEY": "hunter2"})
    shown = json.loads(result.stdout)
    assert (shown["traces"]["backend"], shown["files"]["problem"]) == ("SqliteDriver", None)
    assert shown["keys"] == ["GREAT_AI_API_KEY"]
    assert "hunter2" not in result.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_store_that_refuses_is_a_failure_and_shows_no_password(mongo_url):
    url = mongo_url.replace("//", "//ann:hunter2@")
    Path("mongo.ini").write_text(f"mongo_connection_string = {url}\nmongo_database = db")
    result = great_ai("info")
    assert result.returncode == 1
    assert "MongoDbDriver (from mongo.ini)" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_version():
    assert great_ai("--version").stdout == f"great-ai {version('great-ai')}\n"
