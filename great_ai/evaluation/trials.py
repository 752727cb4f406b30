"""Scoring a function on stored ground truth."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from great_ai.errors import GreatAIError
from great_ai.evaluation.replay import ModelVersions, Replayer
from great_ai.evaluation.reports import Evaluation, Failure
from great_ai.monitoring.answers import Reading
from great_ai.monitoring.results import OutputKind
from great_ai.monitoring.scoring import NO_ANSWER, Scorer, with_worst_numbers
from great_ai.monitoring.stored import belongs_to, has_whole_input
from great_ai.prediction.call import Outcome
from great_ai.prediction.function import Function
from great_ai.prediction.recording import error_text
from great_ai.runtime import Runtime
from great_ai.tracing.documents import Document
from great_ai.tracing.query import Query
from great_ai.values.decoding import decode
from great_ai.values.wire import untag

Metric = Callable[[list[Any], list[Any]], float]

_LONGEST_ERROR = 500


class EvaluationError(GreatAIError, ValueError):
    """There is nothing to score."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    """An evaluation with the examples behind it, all lists in one order."""

    report: Evaluation
    kind: OutputKind
    scorer: Scorer
    documents: list[Document]
    outcomes: list[Outcome]
    expected: list[Any]
    answers: list[Any]


def evaluate(
    function: Function,
    runtime: Runtime,
    tags: str | Iterable[str] = "test",
    *,
    models: Mapping[str, int | str] | None = None,
    metrics: Mapping[str, Metric] | None = None,
) -> Evaluation:
    """Run the function over the ground truth that has all of the tags. See `GreatAI.evaluate`."""
    metrics = {} if metrics is None else metrics
    if not isinstance(metrics, Mapping) or not all(map(callable, metrics.values())):
        raise ValueError('metrics takes names and functions: {"name": f(expected, predicted)}.')
    [trial] = run_trials(function, runtime, tags, [dict(models or {})], metrics)
    return trial.report


def run_trials(
    function: Function,
    runtime: Runtime,
    tags: str | Iterable[str],
    versions: list[ModelVersions],
    metrics: Mapping[str, Metric],
) -> list[Trial]:
    """One trial for each choice of model versions, all on the same examples."""
    query = Query.of(tags=tags, has_feedback=True, attachments="all")
    documents, skipped = _examples(function.name, runtime, query)
    replayers = [Replayer(function, runtime, each) for each in versions]
    replays = [replayer.replay(documents) for replayer in replayers]

    outputs = [outcome.encoded_output for each in replays for outcome in each.outcomes]
    feedback = [document["feedback"] for document in documents]
    reading = Reading(outputs, feedback, function.signature.output_annotation)
    truths = [reading.feedback(each) for each in feedback]
    fitting = [i for i, truth in enumerate(truths) if truth is not None]
    if not fitting and not metrics:
        output = next((untag(each) for each in outputs if each is not None), None)
        raise EvaluationError(
            f"None of the {len(documents)} expected values fits what {function.name}() returns: "
            f"{untag(feedback[0])!r:.80} cannot be compared with {output!r:.80}. "
            "Store them in the form of the output, or pass metrics= of your own."
        )

    expected = [truths[i] for i in fitting]
    scored = fitting or range(len(documents))
    examples = [documents[i] for i in scored]
    trials = []
    for everything, used in replays:
        outcomes = [everything[i] for i in scored]
        answers = [reading.output(everything[i].encoded_output) for i in fitting]
        scorer = Scorer(reading.kind, expected, answers)
        scores = scorer.metrics()
        if metrics:
            pair = _bare(reading.kind, expected, answers) if fitting else None
            pair = pair or ([decode(d["feedback"]) for d in examples], [o.output for o in outcomes])
            scores |= {name: float(metric(*map(list, pair))) for name, metric in metrics.items()}
        report = Evaluation(
            metrics=scores,
            samples=len(examples),
            failures=[
                Failure(
                    trace_id=document["trace_id"],
                    error=error_text(function, outcome)[:_LONGEST_ERROR],
                )
                for document, outcome in zip(examples, outcomes, strict=True)
                if outcome.error is not None
            ],
            skipped=skipped,
            unfit=len(documents) - len(examples),
            models=used,
        )
        trials.append(
            Trial(
                report=report,
                kind=reading.kind,
                scorer=scorer,
                documents=examples,
                outcomes=outcomes,
                expected=expected,
                answers=answers,
            )
        )
    return trials


def _examples(name: str, runtime: Runtime, query: Query) -> tuple[list[Document], int]:
    """Those that can be run, and how many cannot."""
    found = [each for each in runtime.stores.traces.select(query) if belongs_to(each, name)]
    if not found:
        raise EvaluationError(
            f"No ground truth for {name}() has the tags {list(query.tags)} in "
            f"{runtime.stores.traces.location}. Store some with add_ground_truth(..., "
            "test_split_ratio=0.2), or choose other tags."
        )
    whole = list(filter(has_whole_input, found))
    if not whole:
        raise EvaluationError(
            f"All {len(found)} examples have an argument that was unlogged or too large to store, "
            "so none can be run again. Store whole ones with add_ground_truth."
        )
    return whole, len(found) - len(whole)


def _bare(
    kind: OutputKind, expected: list[Any], answers: list[Any]
) -> tuple[list[Any], list[Any]] | None:
    """Labels or numbers as scikit-learn takes them, with a wrong one for each that is missing."""
    if kind in ("numbers", "integers"):
        return expected, with_worst_numbers(expected, answers)
    if kind != "labels":
        return None
    numbers = [label for label in [*expected, *answers] if type(label) in (int, float)]

    def wrong(truth: Any) -> Any:
        return NO_ANSWER if type(truth) is str else min(numbers) - 1 if numbers else not truth

    return expected, [wrong(e) if a is None else a for e, a in zip(expected, answers, strict=True)]
