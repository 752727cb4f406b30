"""Breaking a stored value into features: named numbers and texts."""

import random
from collections.abc import Iterable
from itertools import islice
from math import isfinite
from typing import Any, TypeAlias

from great_ai.values.decoding import decode
from great_ai.values.encoding import TAG, Json, encode
from great_ai.values.wire import untag

Features: TypeAlias = dict[str, Any]
"""Each value is a float, a bool, a short text, a `Length`, or `None` where it is missing."""

_DEEPEST = 4
_MOST_FIELDS = 200
_LONGEST_VECTOR = 64
_LONGEST_CATEGORY = 64
_LONGEST_NAME = 100


class Length(int):
    """Stands for a text that is too long to be a category."""


def add_features(features: Features, name: str, stored: Json, pick: random.Random) -> None:
    """Add a value's features under its name.

    Of a table only one row is taken, chosen by `pick`: the rows of one call resemble each
    other, and the tests of drift need independent samples.
    """
    _add(features, name, stored, pick, 0)


def _add(features: Features, name: str, value: Json, pick: random.Random, depth: int) -> None:
    cls = type(value)
    if cls is float or cls is int:
        features[name] = float(value) if isfinite(value) else None
    elif cls is str:
        features[name] = value if len(value) <= _LONGEST_CATEGORY else Length(len(value))
    elif value is None or cls is bool:
        features[name] = value
    elif depth > _DEEPEST:
        return
    elif cls is list:
        _add_list(features, name, value, pick, depth)
    elif TAG not in value:
        _add_fields(features, name, value.items(), pick, depth)
    elif value[TAG] == "dict":
        _add_fields(features, name, value["items"], pick, depth)
    elif value[TAG] in ("tuple", "set", "frozenset"):
        _add_list(features, name, value["items"], pick, depth)
    elif value[TAG] in ("bytes", "image"):
        features[f"{name}.bytes"] = float(len(value["base64"]) * 3 // 4)
    elif value[TAG] == "array" and "base64" in value:
        _add_array(features, name, decode(value), pick, depth)
    elif value[TAG] in ("float", "str", "series", "array"):
        # Encoded again, or a user's own key could pass for our tag.
        _add(features, name, encode(untag(value)), pick, depth + 1)
    elif value[TAG] == "frame":
        columns = [column for column in value["columns"][:_MOST_FIELDS] if column["items"]]
        rows = len(columns[0]["items"]) if columns else 0
        features[f"{name}.length"], row = float(rows), pick.randrange(rows or 1)
        _add_fields(features, name, [(c["name"], c["items"][row]) for c in columns], pick, depth)
    # Dates are left out, because they always move on; so is whatever was not stored.


def _add_fields(
    features: Features, name: str, fields: Iterable[Json], pick: random.Random, depth: int
) -> None:
    for key, item in islice(fields, _MOST_FIELDS):
        _add(features, f"{name}.{str(untag(key))[:_LONGEST_NAME]}", item, pick, depth + 1)


def _add_list(
    features: Features, name: str, items: list[Json], pick: random.Random, depth: int
) -> None:
    features[f"{name}.length"] = float(len(items))
    if len(items) <= _LONGEST_VECTOR and all(map(_is_number, items)):
        for position, item in enumerate(items):
            _add(features, f"{name}[{position}]", item, pick, depth + 1)
    elif type(item := pick.choice(items)) is dict and item.get(TAG, "dict") == "dict":
        _add(features, name, item, pick, depth + 1)
    else:
        _add(features, f"{name}[]", item, pick, depth + 1)


def _add_array(features: Features, name: str, array: Any, pick: random.Random, depth: int) -> None:
    """As the same nested lists, without making them all."""
    if array.dtype.kind not in "biuf":
        return
    while array.ndim > 1 or (array.ndim and len(array) > _LONGEST_VECTOR):
        features[f"{name}.length"] = float(len(array))
        if not len(array):
            return
        name, array = f"{name}[]", array[pick.randrange(len(array))]
    _add(features, name, array.astype(float).tolist(), pick, depth)


def _is_number(stored: Json) -> bool:
    is_not_finite = type(stored) is dict and stored.get(TAG) == "float"
    return stored is None or is_not_finite or type(stored) in (int, float)
