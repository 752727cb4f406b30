"""Wiping a SQLite file takes every byte of its deleted rows, and none of the others."""

import random
import re
import sqlite3
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from great_ai.errors import StorageError
from great_ai.tracing.sqlite import database as databases
from great_ai.tracing.sqlite.database import Database
from great_ai.tracing.sqlite.wiping import Wiping

PATH = Path("rows.sqlite")
SCHEMA = ("CREATE TABLE rows (name TEXT UNIQUE, text TEXT)", "CREATE INDEX by_text ON rows (text)")


def names_in_files():
    """This closes the file, so the process has no locks on it afterwards."""
    found = (re.findall(rb"<\d{5}>", path.read_bytes()) for path in Path().glob("rows.sqlite*"))
    return {name.decode() for names in found for name in names}


def churn(connection, generator, names):
    """Add, change and delete rows of all sizes. Each repeats its name. Returns those that stay."""
    kept = {}
    connection.execute("BEGIN IMMEDIATE")
    for number in names:
        name = f"<{number:05}>"
        if kept and generator.random() < 0.3:
            name = generator.choice(list(kept))
        kept[name] = name * generator.choice([1, 4, 15, 100, generator.randrange(1, 2000)])
        connection.execute("INSERT OR REPLACE INTO rows VALUES (?, ?)", [name, kept[name]])
        if generator.random() < 0.3:
            gone = generator.choice(list(kept))
            connection.execute("DELETE FROM rows WHERE name = ?", [gone])
            del kept[gone]
    connection.execute("COMMIT")
    return kept


def connect(secure_delete="OFF", page_size=4096, auto_vacuum="INCREMENTAL"):
    connection = sqlite3.connect(PATH, timeout=30, isolation_level=None, check_same_thread=False)
    connection.executescript(
        f"""PRAGMA page_size = {page_size}; PRAGMA auto_vacuum = {auto_vacuum};
        PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = OFF;
        PRAGMA secure_delete = {secure_delete};"""
    )
    return connection


@pytest.fixture
def database():
    with closing(Database(PATH, [SCHEMA])) as database:
        yield database


def assert_holds_only(kept):
    assert names_in_files() <= set(kept)
    with closing(sqlite3.connect(PATH)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert dict(connection.execute("SELECT * FROM rows")) == kept


@pytest.mark.parametrize(
    ("secure_delete", "page_size", "auto_vacuum"),
    [
        ("ON", 4096, "INCREMENTAL"),
        ("FAST", 4096, "NONE"),
        ("OFF", 4096, "INCREMENTAL"),
        ("OFF", 512, "NONE"),
        ("OFF", 65536, "INCREMENTAL"),
    ],
)
def test_only_the_rows_that_are_left_are_in_the_files(
    database, secure_delete, page_size, auto_vacuum
):
    with closing(connect(secure_delete, page_size, auto_vacuum)) as connection:
        database.read("SELECT * FROM rows")
        kept = churn(connection, random.Random(page_size), range(2500))
    database.close()
    assert names_in_files() - set(kept), "SQLite has left nothing, so this tests nothing"
    database.erase_remains()
    assert_holds_only(kept)


def test_pages_that_others_change_or_remember_meanwhile_are_wiped_too(database, monkeypatch):
    """Another connection reads each page before it is wiped, and writes it afterwards."""
    generator = random.Random(0)
    database.read("SELECT * FROM rows")
    wipe_what_is_due = Wiping._wipe_what_is_due

    with closing(connect()) as other:
        kept = churn(other, generator, range(1500))

        def touch(names):
            for name in names:
                kept[name] = kept[name][::-1]
                other.execute("UPDATE rows SET text = ? WHERE name = ?", [kept[name], name])
            other.executescript("PRAGMA incremental_vacuum(20)")

        def wipe_beside_a_writer(wiping):
            if not wiping._writer.in_transaction:
                touch(generator.sample(list(kept), 30))
            other.execute("SELECT * FROM rows NOT INDEXED").fetchall()
            wipe_what_is_due(wiping)

        other.execute("PRAGMA cache_size = 100000")
        monkeypatch.setattr(Wiping, "_wipe_what_is_due", wipe_beside_a_writer)
        with ExitStack() as stack:
            Wiping(PATH, 30, stack).run()
        touch(generator.sample(list(kept), 30))
        assert database.empty_log()
    assert_holds_only(kept)


def test_a_busy_writer_loses_nothing(database):
    database.read("SELECT * FROM rows")
    stop = threading.Event()
    with closing(connect()) as other:
        kept = churn(other, random.Random(0), range(1500))

        def write():
            while not stop.wait(0.001):
                name = f"<{10_000 + len(kept)}>"
                other.execute("INSERT INTO rows VALUES (?, ?)", [name, name * 50])
                kept[name] = name * 50

        before = len(kept)
        writer = threading.Thread(target=write)
        writer.start()
        try:
            database.erase_remains()
        finally:
            stop.set()
            writer.join()
        assert len(kept) > before
        assert_holds_only(kept)


def test_a_long_read_fails_it_until_that_has_ended(database, monkeypatch):
    database.write("INSERT INTO rows VALUES ('<00001>', '')")
    with monkeypatch.context() as patch, database.reading() as reader:
        patch.setattr(databases, "_ERASING_SECONDS", 0.2)
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM rows").fetchall()
        database.write("DELETE FROM rows")
        with pytest.raises(StorageError, match="another long read"):
            database.erase_remains()
    database.erase_remains()
    assert_holds_only({})


def test_a_damaged_page_is_left_as_it_is(database):
    database.write("INSERT INTO rows VALUES ('<1>', '<1>')")
    [(root,)] = database.read("SELECT rootpage FROM sqlite_master WHERE name = 'rows'")
    database.close()
    with PATH.open("r+b") as file:
        file.seek((root - 1) * 4096 + 5)
        file.write((4096).to_bytes(2))  # by this, the row would lie in the page's gap
    before = PATH.read_bytes().count(b"<1>")
    with pytest.raises(StorageError, match=f"page {root} is damaged"):
        database.erase_remains()
    assert PATH.read_bytes().count(b"<1>") == before


@pytest.mark.parametrize("damage", ["first trunk", "free page", "hole"])
def test_damage_that_calls_rows_unused_does_not_cost_them(database, damage):
    kept = {"<1>": "a", "<3>": "c"}
    for row in [("<1>", "a"), ("<2>", "b" * 50_000), ("<3>", "c")]:
        database.write("INSERT INTO rows VALUES (?, ?)", row)
    database.write("DELETE FROM rows WHERE name = '<2>'")
    [(root,)] = database.read("SELECT rootpage FROM sqlite_master WHERE name = 'rows'")
    database.close()
    content = bytearray(PATH.read_bytes())
    if damage == "first trunk":
        content[32:36] = root.to_bytes(4)
    elif damage == "free page":
        trunk = (int.from_bytes(content[32:36]) - 1) * 4096
        content[trunk + 8 : trunk + 12] = root.to_bytes(4)
    else:
        page = (root - 1) * 4096
        hole = int.from_bytes(content[page + 1 : page + 3])
        content[page + hole + 2 : page + hole + 4] = (4096 - hole).to_bytes(2)
    PATH.write_bytes(content)

    with pytest.raises(StorageError, match=f"page {root} is damaged"):
        database.erase_remains()
    assert dict(database.read("SELECT * FROM rows NOT INDEXED")) == kept


def test_a_file_behind_a_symbolic_link_has_its_log_emptied_and_is_wiped():
    link = Path("link.sqlite")
    link.symlink_to(PATH)
    with closing(Database(link, [SCHEMA])) as database:
        database.write("INSERT INTO rows VALUES ('<00001>', '')")
        assert database.log.size() == Path("rows.sqlite-wal").stat().st_size
        database.write("DELETE FROM rows")
        database.erase_remains()
        assert_holds_only({})


def test_a_full_log_is_reused_and_one_with_deleted_text_is_cut(database):
    database.write("INSERT INTO rows VALUES ('<1>', ?)", ["<1>" * 50_000])
    size = database.log.size()
    assert database._try_to_empty_log()
    assert database.log.size() == size
    assert database.empty_log()
    assert database.log.size() < 5000
