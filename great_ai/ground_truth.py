"""Examples whose right answer is known: uploaded ones, and predictions that got feedback."""

import logging
import random
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import accumulate
from math import isfinite, nan
from typing import Any

from great_ai import runtime
from great_ai.tracing.documents import Document, Record, to_document, to_trace
from great_ai.tracing.query import Query, as_tags
from great_ai.tracing.tags import GROUND_TRUTH, ONLINE, OWNER_PREFIX
from great_ai.tracing.trace import UPLOADED_INPUT, Trace
from great_ai.values.encoding import TAG, encode, is_whole
from great_ai.values.kinds import rows_of

logger = logging.getLogger("great_ai")


def add_ground_truth(
    inputs: Iterable[Any],
    expected_outputs: Iterable[Any],
    *,
    tags: str | Iterable[str] = (),
    train_split_ratio: float = 1,
    test_split_ratio: float = 0,
    validation_split_ratio: float = 0,
    function: str | Callable[..., Any] | None = None,
) -> None:
    """Store labelled examples, each in a random one of the splits `train`, `test`, `validation`.

    If any example is refused, none is stored.

    Args:
        inputs: A list, array, series or frame. Each item or row is the function's only required
            argument, or else a dict of its arguments.
        expected_outputs: The right answers, which become each trace's `output` and `feedback`.
        tags: One tag or several, beside `ground_truth` and the split.
        train_split_ratio: The weight of `train`.
        test_split_ratio: The weight of `test`.
        validation_split_ratio: The weight of `validation`.
        function: The wrapped function that the examples are for, or its name. Without it they
            count for every function that shares the store.
    """
    current = runtime.current()
    examples, answers = _rows(inputs, "inputs"), _rows(expected_outputs, "expected_outputs")
    if len(examples) != len(answers):
        raise ValueError(f"There are {len(examples)} inputs but {len(answers)} expected outputs.")
    splits = _draw_splits(
        len(examples),
        {
            "train": train_split_ratio,
            "test": test_split_ratio,
            "validation": validation_split_ratio,
        },
    )
    shared_tags = as_tags(tags)
    if function is not None:
        name = function if isinstance(function, str) else function.__name__
        # Traffic is counted by tags alone, and a function's name beside `online` means a call.
        shared_tags += (*([] if ONLINE in shared_tags else [name]), OWNER_PREFIX + name)

    records = []
    for row, (example, answer, split) in enumerate(zip(examples, answers, splits, strict=True)):
        encoded_input = current.encode_whole(example, f"inputs[{row}]")
        encoded_answer = current.encode_whole(answer, f"expected_outputs[{row}]")
        if encoded_answer in (None, encode(nan)):  # pandas' blank cell is NaN
            raise ValueError(f"expected_outputs[{row}] is missing. Leave that example out.")
        document = to_document(Trace(tags=list(as_tags([GROUND_TRUTH, split, *shared_tags]))))
        document["output"] = document["feedback"] = encoded_answer
        # A dict's keys become logged values, so that queries can filter on them.
        spreads = type(encoded_input) is dict and TAG not in encoded_input
        spreads = spreads and encoded_input.keys() != {UPLOADED_INPUT}
        document["logged_values"] = encoded_input if spreads else {UPLOADED_INPUT: encoded_input}
        records.append(Record.of(document))
    current.stores.traces.insert(records)


def query_ground_truth(
    conjunctive_tags: str | Iterable[str] = (),
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    return_max_count: int | None = None,
) -> list[Trace[Any]]:
    """Every trace that has feedback and all of the tags, oldest first.

    To retrain, take `[t.input for t in traces]` and `[t.feedback for t in traces]`. It warns
    if an input was too large to be stored.

    Args:
        conjunctive_tags: One tag or several, such as `train` or `online`.
        since: The earliest creation time, in UTC unless it has a zone.
        until: The latest creation time.
        return_max_count: The most traces to return.
    """
    query = Query.of(
        tags=conjunctive_tags,
        since=since,
        until=until,
        has_feedback=True,
        take=return_max_count,
        attachments="all",
    )
    traces, incomplete = [], []
    for document in runtime.current().stores.traces.select(query):
        traces.append(to_trace(document))
        if not _is_usable(document):
            incomplete.append(document["trace_id"])
    if incomplete:
        logger.warning(
            "%d of the %d traces, such as %s, have a placeholder for an argument that was too "
            "large to store or was not data. Leave them out of training. To keep later ones "
            "whole, raise Limits.max_file_bytes and max_value_bytes.",
            len(incomplete),
            len(traces),
            incomplete[0],
        )
    return traces


def delete_ground_truth(
    conjunctive_tags: str | Iterable[str] = (),
    *,
    since: datetime | None = None,
    until: datetime | None = None,
) -> None:
    """Delete the traces that `query_ground_truth` gives for the same arguments."""
    traces = runtime.current().stores.traces
    query = Query.of(
        tags=conjunctive_tags, since=since, until=until, has_feedback=True, attachments="none"
    )
    traces.remove([document["trace_id"] for document in traces.select(query)])


def _is_usable(document: Document) -> bool:
    logged = document["logged_values"].items()
    return all(is_whole(value) for key, value in logged if not key.startswith("metric:"))


def _rows(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise ValueError(f"{name} takes a list, array or frame, not a {type(values).__name__}.")
    return list(rows_of(values))


def _draw_splits(count: int, weights: dict[str, float]) -> list[str]:
    total = sum(weights.values())
    if min(weights.values()) < 0 or not total > 0 or not isfinite(total):
        raise ValueError("Split ratios cannot be negative, and at least one must be above 0.")
    splits: list[str] = []
    for split, weight_so_far in zip(weights, accumulate(weights.values()), strict=True):
        splits += [split] * (round(count * weight_so_far / total) - len(splits))
    random.shuffle(splits)
    return splits
