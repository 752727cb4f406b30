"""The one path of every call: validate, snapshot, cache, run, trace, store."""

import asyncio
import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, SupportsIndex

from great_ai.errors import ArgumentValidationError, MissingArgumentError
from great_ai.models.live import live_models
from great_ai.models.loading import ModelRequest, ModelSet, semantic_version
from great_ai.prediction.cache import PredictionCache
from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.context import Context
from great_ai.prediction.decorating import WRAPPED_MARK, is_async, is_importable, notes_on
from great_ai.prediction.execution import Executor
from great_ai.prediction.parameter import Rule
from great_ai.prediction.recording import TraceBuilder, own_values, record_of
from great_ai.prediction.resolving import Resolver
from great_ai.prediction.scope import current_scope, log_argument
from great_ai.prediction.signature import Signature
from great_ai.tracing.documents import Document
from great_ai.tracing.trace import Trace
from great_ai.values.fingerprint import fingerprint


class Predictor:
    """A wrapped function. A call passes `begin`, `resolver` and `trace_builder`, in that order.

    `call` and `call_async` do that for a Python caller. The server and batches take the same
    steps, and choose where the function runs and where its trace goes.
    """

    def __init__(
        self, func: Callable[..., Any], *, cache: bool, threads: int, max_batch_size: int | None
    ) -> None:
        self.signature = Signature(func, is_batched=max_batch_size is not None)
        self.name = self.signature.name
        self.module: str = getattr(func, "__module__", None) or "__main__"
        self.documentation = inspect.getdoc(func) or ""
        self.is_async = is_async(func)
        self.threads, self.max_batch_size = threads, max_batch_size
        self.cache = PredictionCache()
        self._uses_cache = cache
        self._rules = [r for r in notes_on(func, Rule) if r.name in self.signature.required]
        self.secrets = {rule.name for rule in self._rules if rule.is_secret}
        self.executor = Executor(self.signature, self._rules, max_batch_size is not None)
        self.resolver = Resolver(self.cache, self.executor)
        self.trace_builder = TraceBuilder(self.signature, bool(self.secrets))
        self._requests = notes_on(func, ModelRequest)
        for request in self._requests:
            request.is_attached = True

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """By name where another process can import it, so that its module's state stays behind."""
        if is_importable(self.module) and _look_up(self.module, self.name) is self:
            return _look_up, (self.module, self.name)
        return super().__reduce_ex__(protocol)

    @property
    def model_requests(self) -> list[ModelRequest]:
        return live_models.requests_of(self._requests)

    def version(self, base: str, models: ModelSet) -> str:
        return semantic_version(base, [(r.key, models.version_of(r)) for r in self.model_requests])

    def cache_size(self, context: Context) -> int:
        return context.cache_size if self._uses_cache else 0

    def begin_python(self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        """Begin a call whose arguments have not been checked."""
        try:
            given = self.signature.bind(args, kwargs)
        except (ArgumentValidationError, MissingArgumentError) as error:
            call = Call(context)
            call.outcome = Outcome(error=error)
            return call
        return self.begin(context, given, checks_types=True)

    def begin(self, context: Context, given: dict[str, Any], *, checks_types: bool = False) -> Call:
        """Validate and snapshot the arguments. A refused call already has its outcome."""
        call = Call(context)
        arguments = call.arguments = self.signature.complete(given)
        if self.secrets and (caller := current_scope()) is not None:
            caller.note_secret()
        try:
            for name, value in arguments.items():
                if name not in self.secrets:
                    log_argument(call.logged, name, value)
            if checks_types:
                self.signature.check(given)
            for rule in self._rules:
                rule.enforce(arguments[rule.name], self.name)
        except Exception as error:
            call.outcome = Outcome(error=error)
            return call
        if self.cache_size(context):
            key = fingerprint([*arguments.values()])
            call.key = None if key is None else (context.models.generation, key)
        return call

    def call(self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Trace[Any]:
        call = self.begin_python(context, args, kwargs)
        outcome = self.resolver.resolve(call)
        document = self.trace_builder.document(call, outcome)
        context.sink().store([record_of(call, document)])
        return _answer(call, outcome, document)

    async def call_async(
        self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Trace[Any]:
        call = self.begin_python(context, args, kwargs)
        try:
            outcome = await self.resolver.resolve_async(call)
        except asyncio.CancelledError as error:
            document = self.trace_builder.document(call, Outcome(error=error))
            context.sink().store([record_of(call, document)])
            raise
        document = self.trace_builder.document(call, outcome)
        await context.sink().store_soon(record_of(call, document))
        return _answer(call, outcome, document)


def predictor_of(wrapped: object) -> Predictor | None:
    """The predictor of a wrapped function, also under other libraries' decorators."""
    found = inspect.getattr_static(wrapped, WRAPPED_MARK, None)
    return found if isinstance(found, Predictor) else None


def _look_up(module: str, name: str) -> Predictor | None:
    return predictor_of(getattr(import_module(module), name, None))


def _answer(call: Call, outcome: Outcome, document: Document) -> Trace[Any]:
    if outcome.error is not None:
        raise outcome.error
    return Trace(**{**document, **own_values(call, outcome)})
