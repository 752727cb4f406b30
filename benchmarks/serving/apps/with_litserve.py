# mypy: disable-error-code="import-not-found, misc"
"""LitServe with one inference worker and one API server, joined by its fast queue."""

import sys
from typing import Any

import litserve

from benchmarks.serving.apps import work


class Greeter(litserve.LitAPI):
    def predict(self, request: dict[str, str]) -> str:
        return work.greeting(request["name"])


class Classifier(litserve.LitAPI):
    def setup(self, device: str) -> None:
        self.model = work.load_model()

    def decode_request(self, request: dict[str, str]) -> str:
        return request["title"]

    def predict(self, titles: str | list[str]) -> Any:
        return self.model.predict(titles) if work.IS_BATCHED else self.model.predict([titles])[0]


if __name__ == "__main__":
    batching = {"max_batch_size": work.MAX_BATCH_SIZE, "batch_timeout": work.BATCH_WAIT_SECONDS}
    api = (Classifier if work.IS_CLASSIFIER else Greeter)(**(batching if work.IS_BATCHED else {}))
    litserve.LitServer(api, accelerator="cpu", workers_per_device=1, fast_queue=True).run(
        host="127.0.0.1",
        port=int(sys.argv[1]),
        num_api_servers=1,
        log_level="warning",
        generate_client_file=False,
    )
