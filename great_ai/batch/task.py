"""What a worker does with its share of a batch. It needs the models, but no trace store."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from great_ai.large_file import LargeFileLocal
from great_ai.large_file.base import repository_of
from great_ai.models.loading import ModelSet
from great_ai.prediction.call import Call
from great_ai.prediction.context import Context, live_context
from great_ai.prediction.predictor import Predictor
from great_ai.prediction.recording import own_values
from great_ai.settings import Settings
from great_ai.tracing.documents import Document, Record
from great_ai.utilities.parallel.failures import Failure


class Item(NamedTuple):
    """One call's arguments. Those that were converted from a file are not checked again."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_converted: bool = False


class Finished(NamedTuple):
    document: Document
    values: dict[str, Any]
    """The output and the logged values themselves, where the caller wants them."""
    failure: Failure | None


class Share(NamedTuple):
    finished: list[Finished]
    nested: list[Record]
    """The traces of other wrapped functions that were called on the way."""


@dataclass
class _Collector:
    records: list[Record] = field(default_factory=list)

    def store(self, records: Sequence[Record]) -> None:
        self.records.extend(records)

    def store_soon(self, record: Record) -> "asyncio.Future[None]":
        self.records.append(record)
        stored = asyncio.get_running_loop().create_future()
        stored.set_result(None)
        return stored


class Task:
    """Made by the caller, and unpickled once in each worker."""

    def __init__(
        self, predictor: Predictor, settings: Settings, *, is_local: bool, keeps_values: bool
    ) -> None:
        self._predictor, self._keeps_values = predictor, keeps_values
        context = live_context(settings)
        self._rules = {
            name: getattr(context, name)
            for name in ("environment", "cache_size", "max_value_bytes", "logs_stack")
        }
        for request in predictor.model_requests:
            # A helper's model may be one that this function never asks for.
            with suppress(*() if request.is_attached else (FileNotFoundError,)):
                context.models.version_of(request)
        self._versions = {(r.key, r.version): v for r, v in context.models.in_use().items()}

        backend = self._backend = settings.large_file_choice.backend
        shares_disk = is_local or issubclass(backend, LargeFileLocal)
        names = ["_credentials", "max_cache_size", *(["cache_path"] if shares_disk else [])]
        self._backend_settings = {name: getattr(backend, name) for name in names}

    def run(self, items: list[Item]) -> Share:
        calls, nested = self._begin(items)
        self._predictor.resolver.resolve_together(calls)
        return Share([self._finish(call) for call in calls], nested.records)

    async def run_async(self, items: list[Item]) -> Share:
        calls, nested = self._begin(items)
        await self._predictor.resolver.resolve_together_async(calls)
        return Share([self._finish(call) for call in calls], nested.records)

    @cached_property
    def _context(self) -> Context:
        repository = repository_of(type("Shipped", (self._backend,), self._backend_settings))

        def resolve(key: str, version: int | str) -> int:
            known = self._versions.get((key, version))
            return repository.resolve(key, version) if known is None else known

        return Context(models=ModelSet(repository, resolve), sink=_Collector, **self._rules)

    def _begin(self, items: list[Item]) -> tuple[list[Call], _Collector]:
        nested, predictor = _Collector(), self._predictor
        context = replace(self._context, sink=lambda: nested)
        calls = [
            predictor.begin(context, item.kwargs)
            if item.is_converted
            else predictor.begin_python(context, item.args, item.kwargs)
            for item in items
        ]
        return calls, nested

    def _finish(self, call: Call) -> Finished:
        outcome = call.outcome
        assert outcome is not None
        if isinstance(outcome.error, KeyboardInterrupt):
            raise outcome.error
        return Finished(
            self._predictor.trace_builder.document(call, outcome),
            own_values(call, outcome) if self._keeps_values else {},
            None if outcome.error is None else Failure(outcome.error),
        )
