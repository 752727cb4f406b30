"""A wrapped function together with its settings: what the API and the dashboard both show."""

from collections.abc import Callable
from typing import Any

from great_ai.errors import StorageError
from great_ai.models.live import live_models
from great_ai.prediction.context import Context, live_context
from great_ai.prediction.predictor import Predictor
from great_ai.settings import Settings
from great_ai.tracing.documents import Document, encode_whole


class Deployment:
    def __init__(self, predictor: Predictor, settings: Callable[[], Settings]) -> None:
        self.predictor = predictor
        self.name = predictor.name
        self._settings = settings

    @property
    def settings(self) -> Settings:
        return self._settings()

    @property
    def context(self) -> Context:
        return live_context(self._settings())

    @property
    def version(self) -> str:
        return self.predictor.version(self.settings.version, self.context.models)

    @property
    def has_models_loaded(self) -> bool:
        return all(map(self.context.models.has_loaded, self.predictor.model_requests))

    @property
    def alias_problems(self) -> list[str]:
        return live_models.complaints

    def load_models(self) -> None:
        models = self.context.models
        for request in self.predictor.model_requests:
            models.get(request)

    def tend_models(self) -> None:
        """Load what is not loaded yet, and follow the aliases that have moved."""
        self.load_models()
        live_models.follow_aliases()

    def cache_statistics(self) -> dict[str, int]:
        cache, max_size = self.predictor.cache, self.predictor.cache_size(self.context)
        return {
            "hits": cache.hits,
            "misses": cache.misses,
            "size": len(cache),
            "max_size": max_size,
        }

    def trace(self, trace_id: str) -> Document | None:
        """A stored trace. Raises `StorageError` while it may still be on its way."""
        may_be_waiting = self._has_waiting_traces()
        document = self.settings.traces.fetch(trace_id)
        if document is None and may_be_waiting:
            raise _not_yet()
        return document

    def set_feedback(self, trace_id: str, feedback: Any) -> bool:
        """Give or, with `None`, take back feedback, and say whether the trace exists.

        Raises:
            ValueError: The feedback is too large.
            StorageError: The store is down, or the trace may still be on its way.
        """
        settings = self.settings
        encoded = encode_whole(feedback, settings.limits.max_value_bytes, "The feedback")
        may_be_waiting = self._has_waiting_traces()
        exists = settings.traces.set_feedback(trace_id, encoded)
        if not exists and may_be_waiting:
            raise _not_yet()
        return exists

    def _has_waiting_traces(self) -> bool:
        # Asked before the store is: a trace enters the store before it leaves the spool.
        return self.settings.recorder.status().waiting > 0


def _not_yet() -> StorageError:
    return StorageError("The trace may still be on its way to the store. Try again shortly.")
