"""`POST /predict`."""

import asyncio
import json
import logging
from collections.abc import Mapping
from time import perf_counter
from typing import Any

from pydantic_core import to_json

from great_ai.errors import InvalidInputError, Problem
from great_ai.limits import Limits
from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.deployment import Deployment
from great_ai.prediction.recording import record_of
from great_ai.server import bodies
from great_ai.server.access import Access
from great_ai.server.deadlines import Deadline
from great_ai.server.metrics import Metrics
from great_ai.server.replies import RETRY_SOON, HttpError, Receive, Reply, unprocessable
from great_ai.server.runners import runner_for
from great_ai.tracing.documents import Document, Record, to_response, untagged_response
from great_ai.tracing.trace import PARAMETERS_HEADER
from great_ai.values.encoding import clean_text, is_whole

logger = logging.getLogger("great_ai")

# Past this size, parsing and encoding would hold up the probes, so they leave the event loop.
_LARGE_BYTES = 64 * 1024


class PredictRoute:
    def __init__(self, deployment: Deployment, access: Access, metrics: Metrics) -> None:
        self._deployment, self._predictor = deployment, deployment.predictor
        self._access, self._metrics = access, metrics
        self.runner = runner_for(
            self._predictor,
            metrics.batch_size.observe,
            lambda: deployment.settings.limits.timeout_seconds,
        )
        self.admitted = 0
        self._has_models = self._has_warned = False
        parameters = json.dumps(self._predictor.signature.required, separators=(",", ":"))
        self._headers = ((PARAMETERS_HEADER.encode(), parameters.encode()),)

    @property
    def queued(self) -> int:
        return max(self.admitted - self.runner.running, 0)

    async def answer(self, headers: Mapping[bytes, bytes], receive: Receive) -> Reply:
        settings = self._deployment.settings
        try:
            self._access.check("/predict", headers)
            if not settings.route_config.prediction_endpoint_enabled:
                raise HttpError(404)
        except HttpError as error:  # no prediction, so the metrics do not count it
            return error.reply

        began, was_cached, limits = perf_counter(), None, settings.limits
        self.admitted += 1
        try:
            if self.admitted > limits.max_queued and self.queued > limits.max_queued:
                raise HttpError(503, "Too many predictions are waiting. Try again.", RETRY_SOON)
            if self.runner.is_stuck:
                raise HttpError(503, "The function is not returning. Try again.", RETRY_SOON)
            reply, was_cached = await self._predict(headers, receive, limits)
        except HttpError as error:
            reply = error.reply
        except Exception as error:  # such as from a validator of the user's own model
            shows_stack = self._deployment.context.logs_stack and not self._predictor.secrets
            logger.error("A request raised %s.", type(error).__name__, exc_info=shows_stack)
            reply = HttpError(500, f"The request raised {type(error).__name__}").reply
        finally:
            self.admitted -= 1
        self._metrics.count_request(reply.status, perf_counter() - began, was_cached)
        return reply

    async def _predict(
        self, headers: Mapping[bytes, bytes], receive: Receive, limits: Limits
    ) -> tuple[Reply, bool | None]:
        """The reply, and whether the cache gave it, if it was asked."""
        call, is_late, is_large = None, False, False
        try:
            with Deadline(limits.timeout_seconds):
                length, kind = headers.get(b"content-length"), headers.get(b"content-type", b"")
                body = await bodies.read_body(receive, length, limits.max_body_bytes)
                if not self._has_models:
                    await self._wait_for_models()
                converter = self._predictor.signature.converter
                if is_large := len(body) > _LARGE_BYTES or converter.decodes_images:
                    call = await asyncio.to_thread(self._begin, body, kind, limits)
                else:
                    call = self._begin(body, kind, limits)
                del body
                outcome = await self._predictor.resolver.resolve_async(call, self.runner.run)
        except TimeoutError:
            message = f"No answer within {limits.timeout_seconds:g} s."
            if call is None:
                raise HttpError(504, message) from None
            outcome, is_late = Outcome(error=TimeoutError(message)), True

        if is_large or outcome.output_bytes > _LARGE_BYTES:
            record, reply = await asyncio.to_thread(self._finish, call, outcome, is_late)
        else:
            record, reply = self._finish(call, outcome, is_late)
        await call.context.sink().store_soon(record)
        return reply, None if call.key is None else outcome.is_cached

    async def _wait_for_models(self) -> None:
        if not self._deployment.has_models_loaded:
            try:
                await asyncio.to_thread(self._deployment.load_models)
            except Exception:
                raise HttpError(503, "A model cannot be loaded; see the log.", RETRY_SOON) from None
        self._has_models = True

    def _begin(self, body: bytes, content_type: bytes, limits: Limits) -> Call:
        converter = self._predictor.signature.converter
        try:
            if content_type[:19].lower() == b"multipart/form-data":
                form = bodies.parse_form(body, content_type.decode("latin-1"))
                arguments = converter.convert_form(form)
                bodies.check_depth(arguments, limits.max_json_depth)
            else:
                arguments = converter.convert(bodies.parse_object(body, limits.max_json_depth))
        except InvalidInputError as error:
            raise unprocessable(error.problems) from None
        return self._predictor.begin(self._deployment.context, arguments)

    def _finish(self, call: Call, outcome: Outcome, is_late: bool) -> tuple[Record, Reply]:
        document = self._predictor.trace_builder.document(call, outcome)
        record = record_of(call, document)
        if outcome.error is not None:
            return record, self._failure(outcome, document, is_late).reply
        if (body := untagged_response(record)) is not None:
            return record, Reply(200, body, self._headers)
        if not self._has_warned and not is_whole(document["output"]):
            self._has_warned = True
            logger.warning("%s() returns an object that is not data.", self._predictor.name)
        # The caller gets the whole output, also where the store has a summary.
        response = to_response({**record.document, "output": document["output"]})
        return record, Reply(200, to_json(response), self._headers)

    def _failure(self, outcome: Outcome, document: Document, is_late: bool) -> HttpError:
        error = outcome.error
        more: dict[str, Any] = {"trace_id": document["trace_id"]}
        if is_late:
            return HttpError(504, str(error), **more)
        if outcome.is_refusal:
            fields = self._predictor.signature.required
            located = [p for p in getattr(error, "problems", ()) if p["loc"][0] in fields]
            whole = Problem(loc=[], msg=clean_text(str(error)), type="value_error")
            return unprocessable(located or [whole], **more)
        is_hidden = self._deployment.settings.is_production
        what = type(error).__name__ if is_hidden else document["exception"]
        return HttpError(500, f"The function raised {what}", **more)
