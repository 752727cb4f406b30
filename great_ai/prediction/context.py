"""What a call is handed: its models, where its trace goes, and the settings that govern it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from great_ai.models.live import live_models
from great_ai.models.loading import ModelSet
from great_ai.settings import Settings
from great_ai.tracing.documents import Record


class Sink(Protocol):
    def store(self, records: Sequence[Record]) -> None: ...

    def store_soon(self, record: Record) -> Awaitable[None]: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    """A wrapped function that calls another passes this on."""

    models: ModelSet
    sink: Callable[[], Sink]
    """Called when there is a trace to store, so that a helper's models need no database."""
    environment: str
    cache_size: int
    max_value_bytes: int
    logs_stack: bool


_latest: tuple[Settings, Context] | None = None


def live_context(settings: Settings) -> Context:
    """The context of a call that begins now."""
    global _latest
    models = live_models.current(settings.repository)
    latest = _latest
    if latest is None or latest[0] is not settings or latest[1].models is not models:
        context = Context(
            models=models,
            sink=lambda: settings.recorder,
            environment=settings.environment,
            cache_size=settings.prediction_cache_size,
            max_value_bytes=settings.limits.max_value_bytes,
            logs_stack=settings.should_log_exception_stack,
        )
        latest = _latest = settings, context
    return latest[1]
