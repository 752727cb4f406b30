"""From the stored form back to Python values."""

from base64 import b64decode
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any

from great_ai.errors import StorageError
from great_ai.values.encoding import TAG, Json, Placeholder
from great_ai.values.images import open_image


def decode(encoded: Json) -> Any:
    if type(encoded) is list:
        return [decode(item) for item in encoded]
    if type(encoded) is not dict:
        return encoded
    if TAG not in encoded:
        return {key: decode(item) for key, item in encoded.items()}
    if encoded[TAG] not in _DECODERS:
        raise StorageError(f"A stored value has the type {encoded[TAG]!r}. Upgrade great-ai.")
    try:
        return _DECODERS[encoded[TAG]](encoded)
    except ModuleNotFoundError as error:
        raise StorageError(f"Install {error.name} to read a stored {encoded[TAG]}.") from error


def _dict(encoded: Json) -> Any:
    items = decode(encoded["items"])
    try:
        return dict(items)
    except TypeError:  # a frozen dataclass was a key, and comes back as a dict
        return items


def _set(encoded: Json) -> Any:
    items = decode(encoded["items"])
    try:
        return set(items) if encoded[TAG] == "set" else frozenset(items)
    except TypeError:  # likewise
        return items


def _array(encoded: Json) -> Any:
    import numpy as np

    if "base64" in encoded:
        flat = np.frombuffer(bytearray(b64decode(encoded["base64"])), encoded["dtype"])
    else:
        flat = np.fromiter(decode(encoded["items"]), object).astype(encoded["dtype"])
    array = flat.reshape(encoded["shape"])
    return array.tolist() if encoded.get("is_list") else array


def _column(encoded: Json) -> Any:
    import pandas as pd

    items, name, dtype = decode(encoded["items"]), decode(encoded["name"]), encoded["dtype"]
    if dtype == "category":
        dtype = pd.CategoricalDtype(decode(encoded["categories"]), encoded["ordered"])
    try:
        return pd.Series(items, name=name, dtype=dtype)
    except (TypeError, ValueError, ImportError):  # a dtype that this pandas cannot rebuild
        return pd.Series(items, name=name, dtype=object)


def _index(encoded: Json) -> Any:
    import pandas as pd

    if "range" in encoded:
        return pd.RangeIndex(*encoded["range"])
    levels = [_column(level) for level in encoded["levels"]]
    return pd.Index(levels[0]) if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def _frame(encoded: Json) -> Any:
    import pandas as pd

    index, columns = _index(encoded["index"]), [_column(c) for c in encoded["columns"]]
    if not columns:
        return pd.DataFrame(index=index)
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis(index)
    return frame.set_axis([column.name for column in columns], axis="columns")


_DECODERS: dict[str, Callable[[Json], Any]] = {
    "str": lambda e: b64decode(e["base64"]).decode(errors="surrogatepass"),
    "int": lambda e: int(e["hex"], 16),
    "float": lambda e: float(e["value"]),
    "bytes": lambda e: b64decode(e["base64"]),
    "image": lambda e: open_image(b64decode(e["base64"])),
    "datetime": lambda e: datetime.fromisoformat(e["value"]),
    "date": lambda e: date.fromisoformat(e["value"]),
    "time": lambda e: time.fromisoformat(e["value"]),
    "timedelta": lambda e: timedelta(*e["value"]),
    "tuple": lambda e: tuple(decode(e["items"])),
    "set": _set,
    "frozenset": _set,
    "dict": _dict,
    "array": _array,
    "series": lambda e: _column(e).set_axis(_index(e["index"])),
    "frame": _frame,
    "object": Placeholder,
    "summary": Placeholder,
}
