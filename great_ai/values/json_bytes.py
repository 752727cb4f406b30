"""Encoded values as the bytes of JSON."""

import orjson
import pydantic_core

from great_ai.values.encoding import TAG_BYTES, Json


def dump(encoded: Json) -> bytes:
    """The stored form holds only what orjson takes, which is far quicker than pydantic."""
    return orjson.dumps(encoded)


def dump_plain(plain: Json) -> bytes:
    """As `dump`, for what `untag` gives, which may have integers past 64 bits."""
    try:
        return orjson.dumps(plain)
    except orjson.JSONEncodeError:
        return pydantic_core.to_json(plain)


def may_have_tag(json: bytes) -> bool:
    return json.find(TAG_BYTES) >= 0  # `in` first tries to read its operand as a number
