"""`submit`, and a service inside the user's own FastAPI app."""

import asyncio
import contextvars
import threading

import httpx
import pytest
from fastapi import FastAPI

from great_ai import (
    ArgumentValidationError,
    GreatAI,
    Limits,
    configure,
    current_trace_id,
    promote_model,
    save_model,
    use_model,
)
from great_ai.errors import GreatAIError
from tests.server.in_process import ask, dispatcher, until
from tests.stored import stored_traces

tenant = contextvars.ContextVar("tenant", default=None)


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


def test_submitted_calls_are_batched_off_the_loop_counted_and_stored():
    batches = []

    @GreatAI.create(max_batch_size=8)
    def double(x: list[int]) -> list[int]:
        batches.append((len(x), threading.current_thread() is threading.main_thread()))
        return [2 * each for each in x]

    async def main():
        return await asyncio.gather(*(double.submit(x) for x in range(8)))

    traces = asyncio.run(main())
    assert [trace.output for trace in traces] == [0, 2, 4, 6, 8, 10, 12, 14]
    assert batches == [(8, False)]
    assert stored_traces() == traces
    assert 'great_ai_requests_total{status="200"} 8.0' in ask(double, "GET", "/metrics").text


def test_submit_raises_what_a_plain_call_raises():
    @GreatAI.create
    def invert(x: int) -> float:
        return 1 / x

    with pytest.raises(ZeroDivisionError):
        asyncio.run(invert.submit(0))
    with pytest.raises(ArgumentValidationError):
        asyncio.run(invert.submit("one"))
    assert [trace.status for trace in stored_traces()] == ["failed", "refused"]


def test_submit_is_limited_and_its_wait_is_recorded(gate):
    configure(limits=Limits(max_queued=1))
    function = GreatAI.create(lambda x: gate.wait())

    async def main():
        running = asyncio.create_task(function.submit(1))
        await until(lambda: dispatcher(function).admitted == 1 and not dispatcher(function).queued)
        waiting = asyncio.create_task(function.submit(2))
        await asyncio.sleep(0.1)
        with pytest.raises(GreatAIError, match="Too many"):
            await function.submit(3)
        gate.set()
        return await running, await waiting

    running, waiting = asyncio.run(main())
    assert waiting.queue_time_ms >= 90
    assert waiting.original_execution_time_ms < running.original_execution_time_ms


def test_submit_has_the_time_limit(gate):
    configure(limits=Limits(timeout_seconds=0.2))
    function = GreatAI.create(lambda: gate.wait())
    with pytest.raises(TimeoutError):
        asyncio.run(function.submit())
    assert [trace.status for trace in stored_traces()] == ["failed"]


def test_a_cancelled_submit_leaves_the_queue(gate):
    started = []
    function = GreatAI.create(lambda x: started.append(x) or gate.wait())

    async def main():
        tasks = [asyncio.create_task(function.submit(x)) for x in (1, 2)]
        await until(lambda: started)
        tasks[1].cancel()
        await asyncio.wait([tasks[1]])
        gate.set()
        await tasks[0]
        await function.submit(3)

    asyncio.run(main())
    assert started == [1, 3]
    assert [trace.status for trace in stored_traces()] == ["ok", "cancelled", "ok"]


def test_submit_follows_an_alias():
    for name in ("old", "new"):
        save_model([name], "words")
    promote_model("words", 0)

    @GreatAI.create
    @use_model("words", version="production")
    def which(model):
        return model[0]

    async def main():
        assert (await which.submit()).output == "old"
        await asyncio.to_thread(promote_model, "words", 1)
        async with asyncio.timeout(30):
            while (await which.submit()).output != "new":
                await asyncio.sleep(0.1)

    asyncio.run(main())


@pytest.mark.parametrize("way", ["call", "submit"])
def test_a_call_knows_its_id_and_its_children_name_it(way):
    @GreatAI.create
    def child():
        return current_trace_id()

    @GreatAI.create
    async def parent():
        inner = child() if way == "call" else await child.submit()
        return [current_trace_id(), inner.trace_id, inner.output, inner.parent_id]

    trace = asyncio.run(parent.submit())
    own_id, child_id, id_in_child, childs_parent = trace.output
    assert own_id == childs_parent == trace.trace_id
    assert child_id == id_in_child != trace.trace_id
    assert (trace.parent_id, current_trace_id()) == (None, None)


def test_a_batch_sees_only_the_variables_on_which_its_callers_agree():
    @GreatAI.create(max_batch_size=2, cache=False)
    def whose(x: list[int]) -> list:
        return [(len(x), tenant.get())] * len(x)

    async def as_tenant(name):
        tenant.set(name)
        return (await whose.submit(1)).output

    async def together(*names):
        return await asyncio.gather(*map(as_tenant, names))

    assert asyncio.run(together("a")) == [(1, "a")]
    assert asyncio.run(together("a", "a")) == [(2, "a")] * 2
    assert asyncio.run(together("a", "b")) == [(2, None)] * 2


def test_a_sync_function_in_fastapi_reads_what_middleware_set():
    @GreatAI.create(cache=False)
    def whose() -> str | None:
        return tenant.get()

    host = FastAPI()

    @host.middleware("http")
    async def set_tenant(request, call_next):
        tenant.set(request.headers["x-tenant"])
        return await call_next(request)

    @host.post("/own")
    async def own():
        return {"output": (await whose.submit()).output}

    host.mount("/ai", whose.app)

    async def main():
        transport = httpx.ASGITransport(host)
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            requests = [
                client.post(path, json={}, headers={"x-tenant": f"{path} {number}"})
                for path in ("/own", "/ai/predict")
                for number in range(10)
            ]
            return await asyncio.gather(*requests)

    for answer in asyncio.run(main()):
        assert answer.json()["output"] == answer.request.headers["x-tenant"]
