"""The one path of every call: validate, snapshot, cache, run, trace, store."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from time import perf_counter
from typing import Any, SupportsIndex

from great_ai.errors import ArgumentValidationError, InvalidInputError, MissingArgumentError
from great_ai.models.live import live_models
from great_ai.models.loading import ModelRequest, ModelSet, semantic_version
from great_ai.prediction.cache import PredictionCache
from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.context import Context
from great_ai.prediction.decorating import WRAPPED_MARK, is_async, is_importable, notes_on
from great_ai.prediction.execution import Executor
from great_ai.prediction.parameter import Rule
from great_ai.prediction.scope import current_scope, log_argument
from great_ai.prediction.signature import Signature
from great_ai.tracing.documents import Document, Record, bounded_record, new_document
from great_ai.tracing.trace import CACHED, ONLINE, Trace
from great_ai.values.fingerprint import fingerprint
from great_ai.values.snapshot import snapshot

logger = logging.getLogger("great_ai")

Runner = Callable[[Call], Awaitable[Outcome]]


class Predictor:
    """A wrapped function. A call goes through `begin`, `resolve` and `record`, in that order."""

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

    def resolve(self, call: Call) -> Outcome:
        """Give the call its outcome, from the cache or by running the function here."""
        while call.outcome is None:
            claim = call.key and self.cache.claim(call.key, is_awaited=False)
            if claim is None:
                try:
                    [call.outcome] = self.executor.run([call])
                finally:
                    self._settle(call, is_awaited=False)
            elif isinstance(claim, Outcome):
                call.outcome = claim
            else:
                self._share(call, claim.result())
        return call.outcome

    async def resolve_async(self, call: Call, run: Runner | None = None) -> Outcome:
        """As `resolve`. `run` decides where and with which others the function runs."""
        while call.outcome is None:
            # A served call may be queued behind the prediction that is making this call.
            is_nested = run is None and current_scope() is not None
            claim = call.key and self.cache.claim(call.key, is_awaited=True)
            if claim is None:
                try:
                    call.outcome = await (run or self.executor.run_one)(call)
                finally:
                    self._settle(call, is_awaited=True)
            elif isinstance(claim, Outcome):
                call.outcome = claim
            elif is_nested and self.max_batch_size:
                call.outcome = await self.executor.run_one(call)
            else:
                self._share(call, await asyncio.wrap_future(claim))
        return call.outcome

    def resolve_together(self, calls: Sequence[Call]) -> None:
        """As `resolve`, running all that the cache cannot answer as one batch."""
        with self._claiming(calls, is_awaited=False) as batch:
            for call, outcome in zip(batch, self.executor.run(batch) if batch else [], strict=True):
                call.outcome = outcome
        for call in calls:
            self.resolve(call)

    async def resolve_together_async(self, calls: Sequence[Call]) -> None:
        with self._claiming(calls, is_awaited=True) as batch:
            outcomes = await self.executor.run_async(batch) if batch else []
            for call, outcome in zip(batch, outcomes, strict=True):
                call.outcome = outcome
        for call in calls:
            await self.resolve_async(call)

    @contextmanager
    def _claiming(self, calls: Sequence[Call], *, is_awaited: bool) -> Iterator[list[Call]]:
        batch = []
        for call in (call for call in calls if call.outcome is None):
            claim = call.key and self.cache.claim(call.key, is_awaited=is_awaited)
            if claim is None:
                batch.append(call)
            elif isinstance(claim, Outcome):
                call.outcome = claim
        try:
            yield batch
        finally:
            for call in batch:
                self._settle(call, is_awaited=is_awaited)

    def document(self, call: Call, outcome: Outcome) -> Document:
        """The call's whole trace. A failure is logged here, once."""
        milliseconds = outcome.milliseconds or (perf_counter() - call.began) * 1000
        tags = [self.name, ONLINE, call.context.environment]
        return new_document(
            call.trace_id,
            call.created,
            milliseconds=round(milliseconds, 4),
            logged_values=_logged(call, outcome),
            models=outcome.models,
            exception=None if outcome.error is None else self._report(call, outcome),
            encoded_output=outcome.encoded_output,
            tags=[*tags, CACHED] if outcome.is_cached else tags,
            parameters=self.signature.required,
        )

    def record(self, call: Call, document: Document) -> Record:
        return bounded_record(document, call.context.max_value_bytes)

    def own_values(self, call: Call, outcome: Outcome) -> dict[str, Any]:
        """The fields in which a Python caller's trace holds the objects, not their stored form."""
        # The cache and the rest of a batch share the outcome's values.
        return {
            "output": snapshot(outcome.output) if outcome.is_cached else outcome.output,
            "logged_values": snapshot(_logged(call, outcome)) if outcome.logged else call.logged,
        }

    def call(self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Trace[Any]:
        call = self.begin_python(context, args, kwargs)
        outcome = self.resolve(call)
        document = self.document(call, outcome)
        context.sink().store([self.record(call, document)])
        return self._answer(call, outcome, document)

    async def call_async(
        self, context: Context, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Trace[Any]:
        call = self.begin_python(context, args, kwargs)
        try:
            outcome = await self.resolve_async(call)
        except asyncio.CancelledError as error:
            context.sink().store([self.record(call, self.document(call, Outcome(error=error)))])
            raise
        document = self.document(call, outcome)
        await context.sink().store_soon(self.record(call, document))
        return self._answer(call, outcome, document)

    def _answer(self, call: Call, outcome: Outcome, document: Document) -> Trace[Any]:
        if outcome.error is not None:
            raise outcome.error
        return Trace(**{**document, **self.own_values(call, outcome)})

    def _settle(self, call: Call, *, is_awaited: bool) -> None:
        if call.key is not None:
            self.cache.settle(
                call.key, call.outcome, call.context.cache_size, is_awaited=is_awaited
            )

    def _share(self, call: Call, outcome: Outcome | None) -> None:
        call.outcome = outcome
        if outcome is not None and outcome.is_cached:
            self.cache.count_hit()

    def _report(self, call: Call, outcome: Outcome) -> str:
        error = outcome.error
        is_secret = outcome.has_secrets or bool(self.secrets)
        text = type(error).__name__
        if isinstance(error, InvalidInputError) and outcome.is_refusal:
            text = ArgumentValidationError.__name__
        if not is_secret and (message := _message(error)):
            text = f"{text}: {message}"
        if outcome.is_refusal or isinstance(error, asyncio.CancelledError):
            logger.debug("%s() did not run to its end: %s", self.name, text)
        else:
            stack = error if call.context.logs_stack and not is_secret else None
            logger.error(
                "%s() failed in trace %s: %.500r", self.name, call.trace_id, text, exc_info=stack
            )
        return text


def predictor_of(wrapped: object) -> Predictor | None:
    """The predictor of a wrapped function, also under other libraries' decorators."""
    found = inspect.getattr_static(wrapped, WRAPPED_MARK, None)
    return found if isinstance(found, Predictor) else None


def _look_up(module: str, name: str) -> Predictor | None:
    return predictor_of(getattr(import_module(module), name, None))


def _logged(call: Call, outcome: Outcome) -> dict[str, Any]:
    """The function's own arguments come first, and win over a helper's of the same name."""
    return call.logged | outcome.logged | call.logged if outcome.logged else call.logged


def _message(error: BaseException | None) -> str:
    try:
        return str(error)
    except Exception:
        return ""
