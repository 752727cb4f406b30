# mypy: disable-error-code="import-not-found, misc"
"""MLServer with inference in the server's own process, and without access log, metrics or gzip."""

import asyncio
import json
import sys

import uvloop
from mlserver import MLModel, MLServer, ModelSettings, Settings
from mlserver.codecs import StringCodec
from mlserver.types import InferenceRequest, InferenceResponse

from benchmarks.serving.apps import work


class Runtime(MLModel):
    async def load(self) -> bool:
        self.model = work.load_model() if work.IS_CLASSIFIER else None
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        texts = StringCodec.decode_input(payload.inputs[0])
        if self.model is None:
            answers = [work.greeting(name) for name in texts]
        else:
            answers = [json.dumps(prediction) for prediction in self.model.predict(texts)]
        output = StringCodec.encode_output("output", answers, use_bytes=False)
        return InferenceResponse(model_name=self.name, outputs=[output])


if __name__ == "__main__":
    settings = Settings(
        host="127.0.0.1",
        http_port=int(sys.argv[1]),
        grpc_port=0,
        parallel_workers=0,
        debug=False,
        metrics_endpoint=None,
        gzip_enabled=False,
    )
    batching = {"max_batch_size": work.MAX_BATCH_SIZE, "max_batch_time": work.BATCH_WAIT_SECONDS}
    model = ModelSettings(
        name="model", implementation=Runtime, **(batching if work.IS_BATCHED else {})
    )

    async def serve() -> None:
        await MLServer(settings).start([model])

    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    asyncio.run(serve())
