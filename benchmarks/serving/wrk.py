"""Loads one URL with `wrk`, never sending the same body twice."""

import json
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

SERIAL = "SERIAL"


@dataclass(frozen=True)
class Load:
    """What one run of `wrk` saw."""

    connections: int
    answered: int
    """Answers with a 2xx status."""
    failed: int
    """Other statuses, broken connections and timeouts."""
    seconds: float
    median_ms: float
    p99_ms: float
    samples: list[str]
    """The bodies of up to a hundred of the answers."""

    @property
    def per_second(self) -> float:
        return self.answered / self.seconds


def run_wrk(url: str, bodies: Iterable[object], *, connections: int, seconds: int) -> Load:
    """POST the bodies as JSON, round and round, from one thread.

    Args:
        url: The whole address, such as `http://127.0.0.1:6060/predict`.
        bodies: Each holds `SERIAL` in one string, which becomes a new word in every request.
        connections: How many requests are in flight.
        seconds: How long to go on.
    """
    if shutil.which("wrk") is None:
        raise SystemExit("This benchmark needs wrk on PATH; on Debian, `apt-get install wrk`.")
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{json.dumps(body)}\n" for body in bodies)
        file.flush()
        script = Path(__file__).with_name("requests.lua")
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=10s", f"-s{script}"]
        command = ["wrk", *options, url, "--", file.name, secrets.token_hex(4)]
        lines = subprocess.check_output(command, text=True, timeout=seconds + 60).split("\n")

    def reported(prefix: str) -> list[str]:
        return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]

    answered, failed, duration_us, median_us, p99_us = map(int, reported("RESULT ")[0].split())
    return Load(
        connections=connections,
        answered=answered,
        failed=failed,
        seconds=duration_us / 1e6,
        median_ms=median_us / 1e3,
        p99_ms=p99_us / 1e3,
        samples=reported("SAMPLE "),
    )
