"""Telling 0.1.11's `.cache` from another program's."""

import pickle
from pathlib import Path

import pytest

from great_ai import save_model
from great_ai.large_file import LargeFileLocal
from great_ai.large_file.migration import migrate_local_files


def leave(files):
    Path(".cache").mkdir()
    for name, content in files.items():
        Path(name).write_bytes(content)


@pytest.mark.parametrize(
    "files",
    [
        {".cache/notes-0": b"text"},
        {".cache/notes-3": b"text", ".cache/notes-4": b"text"},
        {".cache/model-3": pickle.dumps("a model")},
        {".cache/notes-3": b"text", "tracing_database.json": b"{}"},
    ],
)
def test_a_store_of_0_1_11_stays_in_use(files):
    leave(files)
    assert LargeFileLocal.cache_path == Path(".cache").absolute()


def test_another_programs_entries_do_not_hide_the_saved_models():
    save_model(1, "model")
    leave({".cache/name-3": b"text"})
    Path(".cache/gpt-2").mkdir()
    assert LargeFileLocal("model").versions == [0]
    assert LargeFileLocal("name").versions == []


def test_migrating_takes_a_doubtful_entry_too():
    leave({".cache/notes-3": b"text"})
    assert migrate_local_files() == 1
    assert LargeFileLocal("notes").get().read_bytes() == b"text"
