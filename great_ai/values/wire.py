"""The form of a value in requests and responses: strict JSON without tags."""

from typing import Any

from pydantic_core import to_json, to_jsonable_python

from great_ai.values.decoding import decode
from great_ai.values.encoding import TAG, Json, clean_text, encode, is_flat

_LARGEST_PRINTABLE_INT = 10**4000


def to_plain(value: Any) -> Json:
    """A Python value as strict JSON data."""
    return untag(encode(value))


def untag(encoded: Json) -> Json:
    """A stored value as strict JSON data."""
    if type(encoded) is list:
        return encoded.copy() if is_flat(encoded) else [untag(item) for item in encoded]
    if type(encoded) is not dict:
        return encoded
    match encoded.get(TAG):
        case None:
            return {key: untag(item) for key, item in encoded.items()}
        case "float":
            return None
        case "str":
            return clean_text(decode(encoded))
        case "int":
            number = decode(encoded)
            return number if abs(number) < _LARGEST_PRINTABLE_INT else None
        case "bytes" | "image":
            return encoded["base64"]
        case "datetime" | "date" | "time":
            return encoded["value"]
        case "timedelta":
            return to_jsonable_python(decode(encoded))
        case "series":
            return _series(encoded)
        case "tuple" | "set" | "frozenset":
            return untag(encoded["items"])
        case "dict":
            return {_key(key): untag(item) for key, item in encoded["items"]}
        case "array" if encoded.get("is_list"):
            return decode(encoded)
        case "array":
            return _nested_lists(decode(encoded))
        case "frame":
            return _records(encoded)
        case "summary":
            return {TAG: "summary", "size": encoded["size"], "sha256": encoded["sha256"]}
        case _:
            return encoded


def _key(encoded: Json) -> str:
    plain = untag(encoded)
    return plain if isinstance(plain, str) else to_json(plain).decode()


def _nested_lists(array: Any) -> Json:
    import numpy as np

    if array.dtype.kind in "biu" or (array.dtype.char in "efd" and np.isfinite(array).all()):
        return array.tolist()
    if array.dtype.kind in "mM":
        array = array.astype(f"{array.dtype.kind}8[us]")
    return to_plain(array.tolist())


def _series(series: Json) -> Json:
    """An object where the index is of names, as with scores by class; otherwise a list."""
    items, levels = untag(series["items"]), series["index"].get("levels", [])
    labels = levels[0]["items"] if len(levels) == 1 else []
    is_named = all(type(label) is str for label in labels) and 0 < len({*labels}) == len(items)
    return dict(zip(labels, items, strict=True)) if is_named else items


def _records(frame: Json) -> Json:
    # A named index is data, as after groupby; an unnamed one only numbers the rows.
    levels = [level for level in frame["index"].get("levels", []) if level["name"] is not None]
    columns = {_key(c["name"]): untag(c["items"]) for c in [*levels, *frame["columns"]]}
    # Filling copies of one record, a column at a time, is the quickest way for a large table.
    blank = dict.fromkeys(columns)
    records = [blank.copy() for _ in next(iter(columns.values()), ())]
    for name, items in columns.items():
        for record, item in zip(records, items, strict=True):
            record[name] = item
    return records
