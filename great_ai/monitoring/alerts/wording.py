"""Alerts in words, for the webhook, the log and the dashboard."""

from datetime import timedelta

from great_ai.alert import Alert
from great_ai.retention import read_age
from great_ai.utilities.counting import counted

_UNITS = {"d": 86_400, "h": 3600, "min": 60}


def describe(alert: Alert) -> str:
    """Such as `auc below 0.75 over 7d`. Alerts that mean the same are described alike."""
    sides = {"below": alert.below, "above": alert.above}
    limits = [f"{side} {float(limit):.15g}" for side, limit in sides.items() if limit is not None]
    parts = [alert.metric, " or ".join(limits), f"over {spell_window(alert.window)}"]
    return " ".join(filter(None, parts))


def spell_window(window: timedelta | str) -> str:
    seconds = read_age(window).total_seconds()
    for unit, length in _UNITS.items():
        if seconds % length == 0:
            return f"{seconds / length:.0f}{unit}"
    return f"{seconds:.15g}s"


def spell_finding(alert: Alert, value: float | None, samples: int | None, note: str | None) -> str:
    """Such as `It is 0.62, from 5,000 samples.` Drift's note says more than its number."""
    if value is None or alert.metric == "drift":
        return note or ""
    basis = "" if samples is None else f", from {counted(samples, 'sample')}"
    return f"It is {_spell_value(alert, value)}{basis}. {note or ''}".strip()


def _spell_value(alert: Alert, value: float) -> str:
    if float(value).is_integer() and abs(value) < 1e12:
        return f"{value:,.0f}"
    short = f"{value:.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"
    # A value that is just past its threshold must not read as the threshold itself.
    return repr(value) if float(short) in (alert.above, alert.below) else short


def as_slack_text(text: str) -> str:
    """Slack would read `<...>` as a link or a mention."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
