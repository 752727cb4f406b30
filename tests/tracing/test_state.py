from concurrent.futures import ThreadPoolExecutor

import pytest

from great_ai import SqliteDriver
from great_ai.errors import StorageError
from great_ai.tracing.own_driver import collection_of
from tests.tracing.stores import open_driver


def test_only_the_first_writer_after_a_revision_wins(collection):
    state = collection.state
    assert state.read("a") == (0, None)
    assert not state.write("a", "too early", after=1)
    assert state.write("a", {"$x.y": [2**70, "\0é"]}, after=0)
    assert not state.write("a", "too late", after=0)
    assert state.read("a") == (1, {"$x.y": [2**70, "\0é"]})
    assert state.write("a", None, after=1)
    assert not state.write("a", "too late", after=1)
    assert (state.read("a"), state.read("b")) == ((2, None), (0, None))


def test_no_change_is_lost_among_rivals(kind, place):
    states = [collection_of(open_driver(kind, place)).state for _ in range(4)]

    def count(state):
        for _ in range(10):
            state.change("count", lambda value: (value or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, states))
    assert states[0].read("count") == (40, 40)


def test_a_change_in_place_is_written_and_no_change_is_not(collection):
    def append(value):
        value.append(2)
        return value

    collection.state.write("a", [1], after=0)
    assert collection.state.change("a", append) == [1, 2]
    assert collection.state.change("a", lambda value: value) == [1, 2]
    assert collection.state.read("a") == (2, [1, 2])


def test_reading_makes_no_file(tmp_path):
    for kind in ("sqlite", "tinydb", "own"):
        assert collection_of(open_driver(kind, tmp_path)).state.read("a").value is None
    assert not list(tmp_path.iterdir())


def test_a_subclass_of_a_built_in_driver_keeps_state_in_its_store(tmp_path):
    class Audited(SqliteDriver):
        def save(self, document):
            return super().save(document)

    collection_of(Audited(tmp_path / "traces.sqlite")).state.write("a", 1, after=0)
    assert collection_of(open_driver("sqlite", tmp_path)).state.read("a").value == 1


def test_a_damaged_file_is_named(tmp_path):
    state = collection_of(open_driver("own", tmp_path)).state
    state.write("a", 1, after=0)
    [file] = (tmp_path / ".great-ai" / "state").glob("*.json")
    file.write_text("{")
    with pytest.raises(StorageError, match=f"{file.name} is damaged"):
        state.read("a")
