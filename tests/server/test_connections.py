"""The short cut for predictions must answer as uvicorn does, however the bytes arrive."""

import http.client
import json
import random
import socket
import time

import pytest

from tests.server.running import GREETER


def request(name, *headers, line="POST /predict HTTP/1.1"):
    body = json.dumps({"name": name})
    lines = [line, "Host: localhost", *(headers or [f"Content-Length: {len(body)}"])]
    return "\r\n".join([*lines, "", body]).encode()


class Wire:
    def __init__(self, server):
        self.socket = socket.create_connection(("127.0.0.1", server.base_url.port), 30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb")

    def read(self):
        status = int(self.file.readline().split()[1])
        headers = http.client.parse_headers(self.file)
        return status, headers, self.file.read(int(headers["content-length"]))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()


def test_pipelined_requests_in_any_pieces_are_answered_in_order(serve):
    server, chance = serve(GREETER), random.Random(0)
    for _ in range(30):
        names = [str(chance.random()) * chance.choice([1, 1, 1, 500, 5000]) for _ in range(5)]
        lines = chance.choices(["POST /predict HTTP/1.1", "POST /predict/ HTTP/1.1"], [9, 1], k=5)
        stream = b"".join(request(name, line=line) for name, line in zip(names, lines, strict=True))
        cuts = sorted(chance.sample(range(len(stream)), chance.randrange(4)))
        with Wire(server) as wire:
            for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True):
                wire.socket.sendall(stream[start:end])
                time.sleep(0.002)
            assert [json.loads(wire.read()[2])["output"] for _ in names] == [
                f"Hello, {name}!" for name in names
            ]


def test_both_ways_give_the_same_headers_and_doubtful_lengths_are_uvicorns_to_refuse(serve):
    server = serve(GREETER, "--timeout_keep_alive", 1)
    with Wire(server) as wire:
        wire.socket.sendall(request("a") + request("a", line="POST /predict?x HTTP/1.1"))
        assert sorted(wire.read()[1]) == sorted(wire.read()[1])

    for headers in (
        ["Content-Length: 13", "Content-Length: 0"],
        ["Content-Length: 13", "Transfer-Encoding: chunked"],
        ["Content-Length: +13"],
        ["Content-Length : 13"],
    ):
        with Wire(server) as wire:
            wire.socket.sendall(request("a", *headers))
            assert wire.read()[0] == 400

    with Wire(server) as idle:
        idle.socket.sendall(request("a"))
        assert idle.read()[0] == 200
        assert idle.file.read() == b""


@pytest.mark.parametrize(
    ("setting", "env", "status"),
    [
        ("", {"GREAT_AI_API_KEY": "k"}, 401),
        ("limits=Limits(max_body_bytes=5)", {}, 413),
        ("route_config=RouteConfig(prediction_endpoint_enabled=False)", {}, 404),
    ],
)
def test_keys_limits_and_flags_apply(serve, setting, env, status):
    server = serve(f"{GREETER}\n    from great_ai import *\n    configure({setting})", env=env)
    with Wire(server) as wire:
        wire.socket.sendall(request("a"))
        assert wire.read()[0] == status
