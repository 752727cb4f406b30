"""Two choices of model versions on the same examples."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from great_ai.evaluation.reports import Change, Comparison, Difference
from great_ai.evaluation.trials import Trial, run_trials
from great_ai.monitoring.results import OutputKind
from great_ai.monitoring.scoring import LOWER_IS_BETTER, Scorer
from great_ai.monitoring.stored import is_prediction
from great_ai.prediction.function import Function
from great_ai.runtime import Runtime
from great_ai.tracing.documents import Document, to_trace
from great_ai.values.wire import to_plain, untag

_RESAMPLES = 2000
_FEWEST_FOR_A_VERDICT = 6
"""With fewer changes, even all of them going one way happens by chance over 5% of the time."""


def compare(
    function: Function,
    runtime: Runtime,
    tags: str | Iterable[str],
    *,
    models: Mapping[str, int | str],
    against: Mapping[str, int | str],
) -> Comparison:
    """Evaluate `models`, and the same with the versions of `against` in their place."""
    new, old = run_trials(function, runtime, tags, [{**models}, {**models, **against}], {})
    changes = _changes(new, old, function)
    return Comparison(
        candidate=new.report,
        baseline=old.report,
        differences=differences(new.scorer, old.scorer, len(new.expected), len(changes)),
        changes=changes,
    )


def differences(new: Scorer, old: Scorer, examples: int, changed: int) -> dict[str, Difference]:
    """Each resample serves both versions, so the examples' own difficulty cancels out."""

    def gaps(weights: Any) -> dict[str, float]:
        before = old.metrics(weights)
        return {name: value - before[name] for name, value in new.metrics(weights).items()}

    generator = np.random.default_rng(0)
    resampled = [
        gaps(np.bincount(generator.integers(examples, size=examples), minlength=examples))
        for _ in range(_RESAMPLES)
    ]
    found = {}
    for name, gap in gaps(None).items():
        low, high = np.quantile([each[name] for each in resampled if name in each], [0.025, 0.975])
        is_clear = changed >= _FEWEST_FOR_A_VERDICT and not low <= 0 <= high
        is_better = (low > 0) != (name in LOWER_IS_BETTER)
        found[name] = Difference(
            value=gap,
            low=float(low),
            high=float(high),
            verdict=("better" if is_better else "worse") if is_clear else "unclear",
        )
    return found


def _changes(new: Trial, old: Trial, function: Function) -> list[Change]:
    def shown(trial: Trial, i: int) -> Any:
        answer = trial.answers[i]
        if trial.kind == "labels" or answer is None:
            return answer
        return answer if trial.kind == "numbers" else untag(trial.outcomes[i].encoded_output)

    gains = {
        i: _merit(new.kind, truth, new.answers[i]) - _merit(new.kind, truth, old.answers[i])
        for i, truth in enumerate(new.expected)
        if new.answers[i] != old.answers[i]
    }
    return [
        Change(
            trace_id=new.documents[i]["trace_id"],
            verdict="worse" if gain < 0 else "better" if gain > 0 else "different",
            input=_input(new.documents[i], function),
            expected=untag(new.documents[i]["feedback"]),
            baseline=shown(old, i),
            candidate=shown(new, i),
        )
        for i, gain in sorted(gains.items(), key=lambda item: (item[1] == 0, item[1]))
    ]


def _merit(kind: OutputKind, truth: Any, answer: Any) -> float:
    if kind == "numbers":
        return -np.inf if answer is None else -abs(answer - truth)
    if kind in ("label_sets", "spans"):
        return -1 if answer is None else 1 - len(truth ^ answer) / (len(truth) + len(answer) or 1)
    return float(answer == truth)


def _input(document: Document, function: Function) -> Any:
    trace = to_trace(document)
    if not function.secrets or is_prediction(document):
        return to_plain(trace.input)
    arguments = function.signature.bind_input(trace.input)
    return to_plain({name: v for name, v in arguments.items() if name not in function.secrets})
