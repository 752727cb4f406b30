"""Holding a value against an alert's thresholds."""

import math

from great_ai.alert import Alert
from great_ai.monitoring.alerts.standing import Finding


def judge(alert: Alert, value: float | None, samples: int, what: str) -> Finding:
    """`what` names the samples, in the plural."""
    if samples < alert.min_samples:
        note = f"Too few {what} in its window: {samples:,} of the {alert.min_samples:,} it needs."
        return Finding("not_enough_data", samples=samples, note=note)
    if value is None or not math.isfinite(value):
        return Finding("no_value", samples=samples, note=f"{alert.metric} has no value.")
    is_breach = is_too_low(alert, value) or is_too_high(alert, value)
    return Finding("breach" if is_breach else "clear", float(value), samples)


def is_too_low(alert: Alert, value: float) -> bool:
    return alert.below is not None and value < alert.below


def is_too_high(alert: Alert, value: float) -> bool:
    return alert.above is not None and value > alert.above
