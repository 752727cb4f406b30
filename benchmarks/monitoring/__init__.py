"""Benchmarks of monitoring, and a quick way to build their large stores.

A store repeats some template documents, evenly over the last `DAYS` days. Each copy has its own id
and time, and its number stands wherever a template's text has `SERIAL`, as in an external id.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks import WORK
from great_ai.tracing.collection import Collection
from great_ai.tracing.documents import Document, Record
from great_ai.tracing.formats import parse
from great_ai.tracing.keys import KEY_FIELDS
from great_ai.tracing.query import Query
from great_ai.tracing.sqlite.collection import SqliteCollection
from great_ai.tracing.trace import timestamp
from great_ai.utilities import chunk

DAYS = 30
SERIAL = "<serial>"

_ID_START = "00000000-0000-7000-8000-"
_CREATED = "0001-02-03T04:05:06.070809"
_COPY = f"""
    WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < :last),
    times(n, micro) AS (SELECT n, :start + n * :step FROM numbers),
    copies(n, id, at) AS (
        SELECT n, printf('{_ID_START}%012d', n),
            strftime('%Y-%m-%dT%H:%M:%S', micro / 1000000, 'unixepoch')
                || printf('.%06d', micro % 1000000)
        FROM times LIMIT -1 OFFSET 0
    )
    INSERT INTO traces SELECT id, at, tag_set, has_feedback, has_nul, original_execution_time_ms,
        is_plain, replace(logged_values, '{SERIAL}', n),
        '{{"trace_id":"' || id || '","created":"' || at || replace(rest, '{SERIAL}', n)
    FROM copies CROSS JOIN templates ON templates.rowid = n % :templates + 1"""


def trace_id_of(number: int) -> str:
    return f"{_ID_START}{number:012d}"


def sqlite_store(name: str, count: int, templates: Sequence[Document]) -> Path:
    """The home `benchmarks/.work/NAME-COUNT`, with `traces.sqlite`. It is built only once."""
    home = WORK / f"{name}-{count}"
    store, draft = home / "traces.sqlite", home / "draft.sqlite"
    if store.exists():
        return home
    for leftover in home.glob("draft.sqlite*"):
        leftover.unlink()
    with closing(SqliteCollection(draft)) as collection:
        collection.insert(list(_numbered(templates)))
        with closing(sqlite3.connect(draft)) as connection:
            rows = connection.execute("SELECT * FROM traces ORDER BY trace_id")
            columns, originals = [each[0] for each in rows.description], rows.fetchall()
            tag_sets = connection.execute("SELECT * FROM tag_sets").fetchall()
    # The copies go into an empty file, where nothing is derived from the templates themselves.
    draft.unlink()
    with closing(SqliteCollection(draft)) as collection:
        collection.set_feedback("", None)  # any write makes the tables
    with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        connection.executemany("INSERT INTO tag_sets VALUES (?, ?)", tag_sets)
        connection.execute(f"CREATE TEMP TABLE templates ({', '.join(columns)}, rest)")
        for row in originals:
            rest = row[-1].partition(_CREATED)[2]
            connection.execute(f"INSERT INTO templates VALUES ({'?, ' * len(row)}?)", [*row, rest])
        start, step = _spacing(count)
        plan = {"last": count - 1, "templates": len(templates), "step": step}
        connection.execute(_COPY, plan | {"start": int(start.timestamp()) * 10**6})
        for field in KEY_FIELDS:
            if any(field in template for template in templates):
                connection.execute(
                    f"""INSERT OR IGNORE INTO trace_keys
                    SELECT '{field}', json_extract(document, '$.{field}') AS value, trace_id
                    FROM traces WHERE value IS NOT NULL ORDER BY value"""
                )
        connection.execute("COMMIT")
    draft.rename(store)
    return home


def fill(
    collection: Collection, count: int, templates: Sequence[Document], *, is_counted: bool = False
) -> None:
    """Bring any store, such as MongoDB, to `count` traces. It is slower than `sqlite_store`.

    With `is_counted` a service has no backlog to fold, as if it had made the calls itself.
    """
    insert = collection.insert_counted if is_counted else collection.insert
    texts = [Record.of(template).json.decode() for template in templates]
    start, step = _spacing(count)
    for numbers in chunk(range(collection.count(Query()), count), 2000):
        records = []
        for number in numbers:
            document = parse(texts[number % len(texts)].replace(SERIAL, str(number)))
            document["trace_id"] = trace_id_of(number)
            document["created"] = timestamp(start + timedelta(microseconds=number * step))
            records.append(Record.of(document))
        insert(records)


def _numbered(templates: Sequence[Document]) -> Iterator[Record]:
    for number, template in enumerate(templates):
        document = template.copy()
        document["trace_id"] = trace_id_of(number)
        document["created"] = _CREATED
        yield Record.of(document)


def _spacing(count: int) -> tuple[datetime, int]:
    """The first trace's time, and the microseconds from each to the next."""
    span = timedelta(days=DAYS)
    return datetime.now(UTC).replace(microsecond=0) - span, span // timedelta(microseconds=count)
