# mypy: disable-error-code="import-not-found, untyped-decorator"
"""BentoML with one worker, and with its access log and metrics off."""

from typing import Any

import bentoml

from benchmarks.serving.apps import work

service = bentoml.service(
    workers=1, logging={"access": {"enabled": False}}, metrics={"enabled": False}
)


@service
class Greeter:
    @bentoml.api
    async def predict(self, name: str) -> str:
        return work.greeting(name)


@service
class Classifier:
    def __init__(self) -> None:
        self.model = work.load_model()

    # A request carries a list of one title. BentoML adapts its own wait, and sheds the requests
    # that would pass `max_latency_ms`, so that keeps its generous default.
    @bentoml.api(batchable=work.IS_BATCHED, max_batch_size=work.MAX_BATCH_SIZE)
    async def predict(self, title: list[str]) -> list[dict[str, Any]]:
        return list(self.model.predict(title))
