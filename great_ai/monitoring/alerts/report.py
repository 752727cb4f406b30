"""The state of a function's alerts, as `/alerts` and the dashboard show it."""

import time
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias

from great_ai.alert import Alert
from great_ai.monitoring.alerts.ledger import Ledger, key_of
from great_ai.monitoring.alerts.standing import Standing
from great_ai.prediction.function import Function

AlertState: TypeAlias = Literal["firing", "ok", "not_enough_data", "no_value", "not_checked"]

_STATES: dict[str, AlertState] = {
    "clear": "ok",
    "borderline": "ok",
    "not_enough_data": "not_enough_data",
    "no_value": "no_value",
}


@dataclass(frozen=True, kw_only=True)
class AlertStatus:
    """One alert as of its latest check.

    Attributes:
        state: `ok` only if a recent check had enough data. `firing` lasts until it resolves,
            whether or not it can be checked.
        since: When it began to fire.
    """

    alert: Alert
    state: AlertState
    value: float | None
    samples: int | None
    note: str | None
    since: datetime | None
    checked: datetime | None


def statuses(function: Function, ledger: Ledger) -> list[AlertStatus]:
    alerts = function.monitoring.alerts
    # Until the new deployment checks, an edited alert must not seem to have stopped firing.
    ledger = deepcopy(ledger)
    ledger.adopt(alerts, time.time())
    by_key = {key_of(alert): alert for alert in alerts}
    return [_status(alert, ledger.standings[key]) for key, alert in by_key.items()]


def _status(alert: Alert, standing: Standing) -> AlertStatus:
    finding = standing.finding
    state = _STATES.get(finding.verdict, "firing")
    value, samples, note = finding.value, finding.samples, finding.note
    if standing.checked is None:
        state, note = "not_checked", "It has not been checked yet."
    elif standing.is_stale(time.time()):
        state, note = "not_checked", "No check has finished for over a minute. See the log."
        value = samples = None
    elif standing.clear_since is not None:
        note = "It is back within bounds, and resolves if it stays so."
    if standing.is_firing and (value is None or finding.verdict == "borderline"):
        note = f"It has not been seen to recover clearly. {note or ''}".strip()
    return AlertStatus(
        alert=alert,
        state="firing" if standing.is_firing else state,
        value=value,
        samples=samples,
        note=note,
        since=_moment(standing.changed) if standing.is_firing else None,
        checked=_moment(standing.checked),
    )


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
