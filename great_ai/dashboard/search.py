"""The traces that an address asks for, as a query whose cost is bounded."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from time import monotonic
from typing import Any, Final, NamedTuple

from great_ai.dashboard import wording
from great_ai.dashboard.answers import read_number, read_scalar
from great_ai.dashboard.drawing.shapes import is_number
from great_ai.dashboard.visit import Visit
from great_ai.tracing.documents import Document
from great_ai.tracing.query import Filter, Query, SortBy
from great_ai.tracing.tags import CACHED, ONLINE

LATENCY: Final = "original_execution_time_ms"
NEWEST_FIRST = SortBy("created", "desc")
SEARCHED = 20_000
"""A filter or a sort reads every trace in its way, so it gets this many unless asked for all."""

KINDS = {
    "all": "All",
    "feedback": "With feedback",
    "unlabelled": "Without feedback",
    "failed": "Failed",
    "cancelled": "Cancelled",
    "cached": "From the cache",
}
_FILTERS_OF_KIND = {
    "failed": (Filter("exception", "!=", ""), Filter("status", "!=", "cancelled")),
    "cancelled": (Filter("status", "=", "cancelled"),),
}
OPERATORS = {"contains": "contains", "=": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_FIELDS = {
    "logged_values": "Any input",
    "output": "Output",
    "feedback": "Feedback",
    "exception": "Error",
    "trace_id": "Trace id",
    "request_id": "Request id",
    "parent_id": "Parent's trace id",
    LATENCY: "Latency in ms",
}
_MOST_KEYS = 100
_READING_SECONDS = 0.5


class Search(NamedTuple):
    query: Query
    out_of: int | None
    """How many traces there were to search, if only the newest `SEARCHED` are."""


def predictions(visit: Visit, take: int) -> Query:
    tags = (visit.function.name, ONLINE)
    return Query(tags=tags, sort=(NEWEST_FIRST,), take=take, attachments="none")


def in_time(documents: Iterable[Document]) -> Iterator[Document]:
    """Stops early where traces are large."""
    deadline = None
    for document in documents:
        yield document
        deadline = deadline or monotonic() + _READING_SECONDS
        if monotonic() > deadline:
            return


def recent(visit: Visit) -> Iterator[Document]:
    return in_time(visit.deployment.stores.traces.select(predictions(visit, 30)))


def recent_values(visit: Visit) -> dict[str, Any]:
    """An example of each logged value, from which to offer filters and to tell their types."""
    found: dict[str, Any] = {}
    for document in recent(visit):
        answers = {"output": document["output"], "feedback": document["feedback"]}
        for key, value in (document["logged_values"] | answers).items():
            if found.get(key) is None and len(found) < _MOST_KEYS:
                found[key] = value
    return found


def field_choices(examples: dict[str, Any]) -> dict[str, str]:
    return _FIELDS | {key: wording.logged_name(key) for key in examples if key not in _FIELDS}


def sort_choices(examples: dict[str, Any]) -> dict[str, str]:
    choices = {"-created": "Newest first", "created": "Oldest first"}
    choices |= {f"-{LATENCY}": "Slowest first", LATENCY: "Fastest first"}
    for key, value in examples.items():
        if is_number(value):
            name = wording.logged_name(key)
            choices |= {f"-{key}": f"Highest {name}", key: f"Lowest {name}"}
    return choices


def search(visit: Visit, *, is_sorted: bool = True) -> Search:
    """Raises `ValueError`, in words for the page, when the address makes no query."""
    options, kind = visit.options, visit.choice("show", KINDS)
    _, span = visit.period("all")
    order = options.get("sort", "-created") if is_sorted else "-created"
    query = Query.of(
        tags=filter(
            None,
            [
                visit.function.name,
                ONLINE,
                CACHED if kind == "cached" else "",
                options.get("tag", "").strip(),
            ],
        ),
        since=datetime.now(UTC) - span if span else None,
        until=options.get("until"),
        has_feedback={"feedback": True, "unlabelled": False}.get(kind),
        sort=[NEWEST_FIRST],
        attachments="none",
    )
    filters = list(_FILTERS_OF_KIND.get(kind, ()))
    filters += [_typed_filter(visit, text)] if (text := options.get("q", "").strip()) else []
    sort = SortBy(order.removeprefix("-"), "desc" if order.startswith("-") else "asc")
    reads_all = any(f.property != "trace_id" or f.operator != "=" for f in filters)
    out_of = None
    if (reads_all or sort.column_id != "created") and not options.get("all"):
        traces = visit.deployment.stores.traces
        if len(edge := list(traces.select(replace(query, skip=SEARCHED - 1, take=2)))) == 2:
            query, out_of = replace(query, since=edge[0]["created"]), traces.count(query)
    return Search(replace(query, filters=tuple(filters), sort=(sort, NEWEST_FIRST)), out_of)


def _typed_filter(visit: Visit, text: str) -> Filter:
    field, operator = visit.options.get("in", "logged_values"), visit.choice("is", OPERATORS)
    if field == "trace_id" and len(text) == 36:
        operator = "=" if operator == "contains" else operator
    if operator == "contains" or field in ("trace_id", "request_id", "parent_id", "exception"):
        return Filter(field, operator, text)
    example = 0.0 if field == LATENCY else recent_values(visit).get(field)
    if field == "logged_values" or isinstance(example, dict | list):
        name = _FIELDS.get(field) or wording.logged_name(field)
        raise ValueError(f"“{name}” has several parts. Use “contains”, or choose a single value.")
    if isinstance(example, str):
        return Filter(field, operator, text)
    return Filter(field, operator, read_number(text) if is_number(example) else read_scalar(text))
