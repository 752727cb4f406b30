"""Drift: which traces are compared, and by which features."""

import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from great_ai.monitoring.answers import Reading, without_confidences
from great_ai.monitoring.features import Features, add_features
from great_ai.monitoring.results import Drift
from great_ai.monitoring.sampling import NEWEST_FIRST, Budget, Reader
from great_ai.monitoring.shift import FEWEST_SAMPLES, Samples, detect_drift
from great_ai.monitoring.stored import (
    arguments_for,
    belongs_to,
    is_prediction,
    is_readable,
)
from great_ai.prediction.function import Function
from great_ai.tracing.documents import Document
from great_ai.tracing.query import Query
from great_ai.tracing.tags import GROUND_TRUTH, OWNER_PREFIX
from great_ai.values.encoding import Json, encode

OUTPUT = "output"
MOST_FEATURES = 100

_RECENT_SIZE = 500
_REFERENCE_SIZE = 1000


class _Row(NamedTuple):
    created: str
    inputs: Features
    output: Json
    has_output: bool


def measure_drift(reader: Reader, function: Function) -> Drift:
    online = reader.online()
    recent = _calls(reader, replace(online, sort=NEWEST_FIRST, take=_RECENT_SIZE), function)
    reference, is_sampled = _training_rows(reader, function)
    is_trained = len(reference) >= FEWEST_SAMPLES
    if not is_trained:
        earliest = _calls(reader, replace(online, take=_REFERENCE_SIZE), function)
        reference, recent = _apart(earliest, recent)

    inputs = _columns([row.inputs for row in reference], [row.inputs for row in recent])
    outputs = _output_columns(reference, recent, function.signature.output_annotation, is_trained)
    watched = _commonest(outputs, MOST_FEATURES // 5)
    watched = _commonest(inputs, MOST_FEATURES - len(watched)) | watched
    return Drift(
        features=detect_drift(watched),
        features_left_out=len(inputs) + len(outputs) - len(watched),
        reference="train" if is_trained else "earliest_traffic",
        reference_samples=len(reference),
        recent_samples=len(recent),
        is_sampled=is_trained and is_sampled,
        computed=reader.now,
    )


def _calls(reader: Reader, query: Query, function: Function) -> list[_Row]:
    rows, budget = [], Budget()
    for document in reader.traces.select(query):
        if not budget.allows_another():
            break
        if is_prediction(document) and document["status"] != "refused":
            logged = document["logged_values"]
            arguments = {n: logged.get(f"arg:{n}:value") for n in function.signature.parameters}
            rows.append(_row(document, arguments, function))
    return rows


def _apart(earliest: list[_Row], latest: list[_Row]) -> tuple[list[_Row], list[_Row]]:
    """While the two overlap, the older half is the reference."""
    calls = sorted({row.created: row for row in earliest + latest}.values(), key=lambda r: r[0])
    cut = len(calls) - min(len(latest), (len(calls) + 1) // 2)
    return calls[: min(cut, len(earliest))], calls[cut:]


def _training_rows(reader: Reader, function: Function) -> tuple[list[_Row], bool]:
    signature = function.signature

    def to_row(document: Document) -> _Row | None:
        if not belongs_to(document, reader.function):
            return None
        try:
            # As the function would get them: with its defaults, and without what it ignores.
            arguments = signature.complete(arguments_for(document, signature))
        except Exception:  # a user's validator may raise anything
            return None
        return _row(document, {name: encode(v) for name, v in arguments.items()}, function)

    def read(*tags: str) -> tuple[list[_Row], bool]:
        query = Query(tags=("train", GROUND_TRUTH, *tags))
        sample = reader.sample(query, reader.timeline(query), to_row, size=_REFERENCE_SIZE)
        return [row for row in sample.rows if row is not None], sample.is_partial

    shared = rows, is_sampled = read()
    if is_sampled and len(rows) < _REFERENCE_SIZE / 2:  # another function's may crowd it out
        return max(shared, read(OWNER_PREFIX + reader.function), key=lambda found: len(found[0]))
    return shared


def _row(document: Document, arguments: dict[str, Json], function: Function) -> _Row:
    inputs: Features = {}
    pick = random.Random(document["trace_id"])
    for name, value in arguments.items():
        if name not in function.secrets:
            add_features(inputs, f"arg:{name}" if name == OUTPUT else name, value, pick)
    output = document["output"]
    has_output = document["exception"] is None and is_readable(output)
    return _Row(document["created"], inputs, output, has_output)


def _output_columns(
    reference: list[_Row], recent: list[_Row], annotation: Any, is_trained: bool
) -> dict[str, Samples]:
    before, now = ([row.output for row in rows if row.has_output] for rows in (reference, recent))
    reading, pick = Reading(now, before, annotation), random.Random(0)
    are_classes = reading.kind == "labels" or (
        reading.kind == "integers" and len(set(map(reading.output, before))) <= 20
    )

    def features_of(stored: Json, answer: Any) -> Features:
        features: Features = {}
        if isinstance(answer, frozenset):
            features[f"{OUTPUT}.length"] = float(len(answer))
            if reading.kind == "label_sets":
                features[OUTPUT] = pick.choice(sorted(map(str, answer))) if answer else None
        elif are_classes and answer is not None:
            add_features(
                features, OUTPUT, f"{answer:.15g}" if type(answer) is float else str(answer), pick
            )
        else:
            value = without_confidences(stored) if reading.kind == "other" else answer
            add_features(features, OUTPUT, value, pick)
        if not is_trained and type(stored) is dict and type(stored.get("confidence")) is float:
            features[f"{OUTPUT}.confidence"] = stored["confidence"]
        return features

    read = reading.feedback if is_trained else reading.output
    answers = [(each, read(each)) for each in before]
    columns = _columns(
        [features_of(*pair) for pair in answers if not is_trained or pair[1] is not None],
        [features_of(each, reading.output(each)) for each in now],
    )
    if is_trained:  # what only a model gives, such as an explanation, has no reference
        columns = {
            name: samples
            for name, samples in columns.items()
            if name == OUTPUT or _count(samples.reference)
        }
    return {
        name: samples._replace(is_output=True, are_estimates=is_trained)
        for name, samples in columns.items()
    }


def _columns(reference: list[Features], recent: list[Features]) -> dict[str, Samples]:
    seen = Counter(name for row in recent + reference for name in row)
    # Keys that are themselves data, such as words, would make a feature each.
    common = {name for name, _ in seen.most_common(10 * MOST_FEATURES)}
    columns = {
        name: Samples([row.get(name) for row in reference], [row.get(name) for row in recent])
        for name in seen
        if name in common
    }
    # An optional record that is absent shows in its fields.
    return {
        name: samples
        for name, samples in columns.items()
        if _count(samples.reference)
        or _count(samples.recent)
        or not any(other.startswith((f"{name}.", f"{name}[")) for other in columns)
    }


def _commonest(columns: dict[str, Samples], count: int) -> dict[str, Samples]:
    def presence(name: str) -> int:
        return _count(columns[name].reference) + _count(columns[name].recent)

    kept = set(sorted(columns, key=presence, reverse=True)[:count])
    return {name: samples for name, samples in columns.items() if name in kept}


def _count(values: Iterable[Any]) -> int:
    return sum(value is not None for value in values)
