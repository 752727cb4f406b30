# mypy: disable-error-code="import-not-found, misc"
"""mosec with one worker process behind its Rust front end, batching or not."""

import os
from typing import Any

import mosec

from benchmarks.serving.apps import work

IS_BATCHED = os.environ["BENCHMARK_CONTESTANT"] == "mosec-batched"


class Greeter(mosec.Worker):
    def forward(self, data: Any) -> Any:
        if IS_BATCHED:
            return [work.greeting(request["name"]) for request in data]
        return work.greeting(data["name"])


class Classifier(mosec.Worker):
    def __init__(self) -> None:
        super().__init__()
        self.model = work.load_model()

    def forward(self, data: Any) -> Any:
        if IS_BATCHED:
            return self.model.predict([request["title"] for request in data])
        return self.model.predict([data["title"]])[0]


if __name__ == "__main__":
    server = mosec.Server()
    server.append_worker(
        Classifier if work.IS_CLASSIFIER else Greeter,
        max_batch_size=work.MAX_BATCH_SIZE if IS_BATCHED else 1,
        max_wait_time=work.MOSEC_WAIT_MILLISECONDS,
    )
    server.run()
