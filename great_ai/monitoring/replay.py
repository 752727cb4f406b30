"""Running a function over stored inputs, by the path of every call but leaving no trace."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from great_ai.monitoring.stored import arguments_for
from great_ai.prediction.call import Call, Outcome
from great_ai.prediction.context import Context, live_context
from great_ai.prediction.predictor import Predictor
from great_ai.settings import Settings
from great_ai.tracing.documents import Document, Record
from great_ai.utilities import chunk, threaded_parallel_map

ModelVersions = dict[str, int | str]

_AWAITED_AT_ONCE = 16


class Replay(NamedTuple):
    """An outcome for each input, and the model versions that were used."""

    outcomes: list[Outcome]
    models: list[str]


class _Nowhere:
    def store(self, records: Sequence[Record]) -> None: ...

    async def store_soon(self, record: Record) -> None: ...


def context_for(predictor: Predictor, settings: Settings, versions: ModelVersions) -> Context:
    """Its models are loaded, so that one which cannot be is an error and not a bad score."""
    live = live_context(settings)
    models = live.models.with_versions(versions)
    for request in predictor.model_requests:
        models.get(request)
    return replace(live, models=models, sink=_Nowhere, cache_size=0)


def replay(
    predictor: Predictor, context: Context, documents: list[Document], versions: ModelVersions
) -> Replay:
    def begin(document: Document) -> Call:
        try:
            return predictor.begin(context, arguments_for(document, predictor.signature))
        except Exception as error:
            refused = Call(context)
            refused.outcome = Outcome(error=error)
            return refused

    def run(calls: list[Call]) -> list[Call]:
        predictor.resolver.resolve_together(calls)
        return calls

    async def run_async(calls: list[Call]) -> list[Call]:
        await predictor.resolver.resolve_together_async(calls)
        return calls

    batches = chunk(map(begin, documents), predictor.max_batch_size or 1)
    results: Iterable[Any] = map(run, batches)
    if predictor.is_async:  # on a loop of its own, since the caller's may be running
        at_once = 1 if predictor.max_batch_size else _AWAITED_AT_ONCE
        results = threaded_parallel_map(run_async, batches, concurrency=1, max_in_flight=at_once)

    outcomes = []
    for outcome in (call.outcome for batch in results for call in batch):
        if isinstance(outcome.error, KeyboardInterrupt):
            raise outcome.error
        if outcome.error is not None:
            outcome.error.__traceback__ = None  # its frames hold on to the arguments
        outcomes.append(outcome)

    used = {(request.key, version) for request, version in context.models.in_use().items()}
    called = {model for outcome in outcomes for model in outcome.models}
    declared = {request.key for request in predictor.model_requests}
    used = {(key, version) for key, version in used if key in declared or key in versions} | called
    if unused := sorted(versions.keys() - {key for key, _ in used}):
        raise ValueError(
            f"{predictor.name}() does not use the model {unused[0]!r}, so its version would change "
            f"nothing. It uses {', '.join(sorted({key for key, _ in used})) or 'none'}."
        )
    return Replay(outcomes, [f"{key}:{version}" for key, version in sorted(used)])
