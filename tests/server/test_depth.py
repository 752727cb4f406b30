import json
from random import Random

import pytest

from great_ai.server.http.bodies import parse_object
from great_ai.server.http.replies import HttpError


def invent(random, levels):
    if not levels or random.random() < 0.2:
        return random.choice([1, None, "text", "]}", "[{"])
    items = [invent(random, levels - 1) for _ in range(random.randrange(3))]
    return items if random.random() < 0.5 else {str(i): item for i, item in enumerate(items)}


def depth_of(value):
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return 0
    return 1 + max(map(depth_of, value), default=0)


def test_a_body_is_refused_just_when_it_nests_deeper_than_the_limit():
    random = Random(0)
    for _ in range(1000):
        value = {"a": [invent(random, 6)]}
        body = json.dumps(value).encode()
        assert parse_object(body, depth_of(value), b"", b"") == value
        with pytest.raises(HttpError):
            parse_object(body, depth_of(value) - 1, b"", b"")
