"""Files, arrays and tables from their JSON form. Each refuses with a `ValueError`."""

import binascii
import numbers
from base64 import b64decode
from contextlib import suppress
from itertools import chain
from typing import Any

from great_ai.values.images import read_image
from great_ai.values.kinds import Kind


def read_bytes(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.partition(",")[2] if value.startswith("data:") else value
    text = "".join(text.split())
    try:
        return b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except (binascii.Error, ValueError):
        raise ValueError("expected base64, or a file in a multipart request") from None


def read_picture(value: Any) -> Any:
    data = read_bytes(value)
    if not isinstance(data, bytes):
        raise ValueError("expected an image, as base64 or a file in a multipart request")
    return read_image(data)


def read_array(dtype: Any, value: Any) -> Any:
    import numpy as np

    if not isinstance(value, list | tuple):
        raise ValueError("expected an array as nested lists")
    cells = np.array(value, dtype=object)
    types = set(map(type, cells.reshape(-1)))
    if types == {str}:
        # Each cell of a text array is as wide as the longest.
        lengths = [len(cell) for cell in cells.flat]
        if max(lengths) * len(lengths) > max(10**6, 100 * sum(lengths)):
            return cells
        array = cells.astype(str)
    elif all(each is type(None) or issubclass(each, numbers.Real) for each in types):
        try:  # null stands for NaN
            array = np.array(value, dtype=float if type(None) in types else None)
        except OverflowError:
            array = cells
    else:
        raise ValueError("expected rows of one length, holding only numbers or only text")
    if array.dtype == object:
        raise ValueError("a number is too large for an array")
    return _cast(array, dtype) if dtype in set(np.sctypeDict.values()) else array


def _cast(array: Any, dtype: Any) -> Any:
    import numpy as np

    with np.errstate(all="ignore"), suppress(OverflowError):
        cast = array.astype(dtype)
        if cast.dtype.kind in "biu":
            is_intact = np.array_equal(cast, array)
        else:
            is_intact = (
                array.dtype.kind != "f"
                or cast.dtype.kind != "f"
                or (np.isinf(cast).sum() == np.isinf(array).sum())
            )
        if is_intact:
            return cast
    raise ValueError(f"a value does not fit {np.dtype(dtype)}")


def read_numpy_scalar(cls: type, value: Any) -> Any:
    if isinstance(value, list | tuple):
        raise ValueError("expected a single value")
    return read_array(cls, [value])[0]


def read_frame(value: Any) -> Any:
    import pandas as pd

    if not isinstance(value, list) or not all(isinstance(row, dict) for row in value):
        raise ValueError("expected a table as a list of records")
    columns = list(dict.fromkeys(chain.from_iterable(value)))
    # Rows that share no column would make a table far larger than the request.
    if len(value) * len(columns) > max(10**6, 100 * sum(map(len, value))):
        raise ValueError("the records have too few columns in common to form a table")
    return pd.DataFrame(value, columns=columns or None)


def read_series(value: Any) -> Any:
    import pandas as pd

    if not isinstance(value, list | dict):
        raise ValueError("expected a series as a list, or as an object of labels and values")
    return pd.Series(value)


READERS = {Kind.IMAGE: read_picture, Kind.FRAME: read_frame, Kind.SERIES: read_series}
