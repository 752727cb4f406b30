"""The names and spellings of quality metrics."""

from great_ai.dashboard import wording
from great_ai.monitoring.results import Score

_SHARES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "exact_match": "Exact match",
}
_AMOUNTS = {"mae": "MAE", "rmse": "RMSE", "r2": "R\N{SUPERSCRIPT TWO}"}
MEANINGS = {
    "accuracy": "of predictions were right",
    "macro_f1": "F1, averaged over the labels",
    "precision": "of those found were right",
    "recall": "of the right ones were found",
    "f1": "precision and recall in one",
    "exact_match": "of outputs equal their feedback",
    "mae": "mean absolute error",
    "rmse": "root mean squared error",
    "r2": "of the variance is explained",
}


def title(metric: str) -> str:
    return (_SHARES | _AMOUNTS).get(metric, metric)


def is_share(metric: str) -> bool:
    return metric in _SHARES


def spelled(score: Score, metric: str) -> str:
    value = score.metrics.get(metric)
    return wording.percent(value) if is_share(metric) else wording.number(value)


def headline(score: Score) -> str | None:
    return next(iter(score.metrics), None)
