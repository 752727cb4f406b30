"""Checks, outside the timed runs, that a server did the work that it was credited with."""

import json
import time
from collections.abc import Sequence

import httpx

from benchmarks.serving.contestants import Contestant
from benchmarks.serving.servers import Server
from benchmarks.serving.wrk import Load

CATCH_UP_SECONDS = 60
_COMPARED = ("trace_id", "request_id", "logged_values", "output")


class AuditError(Exception):
    """A server's answers or records are wrong, so its figures mean nothing."""


def await_right_answer(contestant: Contestant, server: Server) -> None:
    """Wait for the server's first answer, which must equal the one computed here."""
    text = contestant.workload.texts[0]

    def answers() -> bool:
        response = httpx.post(server.url + contestant.path, json=contestant.body(text), timeout=30)
        if response.is_success:
            is_json = "json" in response.headers["content-type"]
            output = contestant.output(response.json() if is_json else response.text)
            if output != (expected := contestant.workload.expected(text)):
                raise AuditError(f"{contestant.label} answered {output!r}, not {expected!r}.")
        return response.is_success

    server.wait_until(answers)


def audit_traces(url: str, loads: Sequence[Load], other_requests: int = 0) -> str:
    """Compare a GreatAI service's traces with all that it has answered, and sum up the result.

    Args:
        url: The service's root.
        loads: Every run since it started with an empty store.
        other_requests: How many predictions it answered besides those.
    """
    answered = other_requests + sum(load.answered for load in loads)
    # wrk hangs up on the requests in flight when its time is up, and failures have traces too.
    unanswered = sum(load.connections + load.failed for load in loads)
    samples = [json.loads(sample) for load in loads for sample in load.samples]

    with httpx.Client(base_url=url, timeout=60) as client:

        def count() -> int:
            listing = client.post("/traces", params={"take": 1}, json={}).raise_for_status()
            return int(listing.headers["X-Total-Count"])

        started = time.monotonic()
        at_once = stored = count()
        while stored < answered and time.monotonic() - started < CATCH_UP_SECONDS:
            time.sleep(0.5)
            stored = count()
        if not answered <= stored <= answered + unanswered:
            raise AuditError(f"{answered:,} requests were answered, but {stored:,} have traces.")
        delay = f", after {time.monotonic() - started:.0f} s more" if at_once < answered else ""

        for answer in samples:
            trace = client.get(f"/traces/{answer['trace_id']}").json()
            if any(trace.get(key) != answer[key] for key in _COMPARED):
                raise AuditError(f"The answer {answer!s:.500} is stored as {trace!s:.500}.")

        if hits := client.get("/health").json()["cache_statistics"]["hits"]:
            raise AuditError(f"{hits:,} answers came from the cache.")

    return (
        f"{stored:,} traces for {answered:,} answers{delay}; "
        f"{len(samples):,} sampled answers equal their traces; no cache hits"
    )
