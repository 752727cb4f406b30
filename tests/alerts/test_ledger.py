"""When alerts fire and resolve, on a clock that the test sets."""

from itertools import count, cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai import Alert, runtime
from great_ai.errors import StorageError
from great_ai.monitoring.alerts.ledger import Ledger
from great_ai.monitoring.alerts.standing import Finding, LateLabels

AUC = Alert("auc", below=0.75)
VERDICTS = ["breach", "clear", "borderline", "not_enough_data", "no_value"]


def after(verdicts, alert=AUC):
    ledger = Ledger("risk")
    ledger.adopt([alert], 0)
    for now, verdict in zip(count(0, 10), verdicts):
        ledger.record(alert, Finding(verdict, 0.5, 100), now)
    return ledger


def states(ledger):
    return [message.body["state"] for message in ledger.unsent]


def test_it_fires_at_once_and_resolves_at_the_second_clear_check():
    assert states(after(["clear", "breach", "breach", "clear"])) == ["firing"]
    firing, resolved = after(["breach", "clear", "clear", "clear"]).unsent
    assert firing.body == {
        "text": "Firing: risk, auc below 0.75 over 1h. It is 0.5, from 100 samples.",
        "function": "risk",
        "metric": "auc",
        "value": 0.5,
        "state": "firing",
    }
    assert (resolved.body["state"], resolved.undoes) == ("resolved", firing.id)


@pytest.mark.parametrize("verdict", VERDICTS[2:])
def test_a_check_without_a_clear_answer_changes_nothing(verdict):
    assert states(after([verdict] * 500)) == []
    assert states(after(["breach", *[verdict] * 500])) == ["firing"]
    assert states(after(["breach", *["clear", verdict] * 50])) == ["firing"]


def test_a_value_that_hovers_at_its_threshold_goes_quiet_until_it_has_recovered():
    a_day = list(islice(cycle(["breach"] * 6 + ["clear"] * 6), 8640))
    assert states(after(a_day)) == ["firing", "resolved"] * 2 + ["firing"]
    calm = after([*a_day, *["clear"] * 400, "breach", "clear", "clear"])
    assert states(calm) == ["firing", "resolved"] * 4


@given(st.lists(st.sampled_from(VERDICTS), max_size=100))
def test_firing_and_resolved_take_turns(verdicts):
    told = states(after(verdicts))
    assert told == list(islice(cycle(["firing", "resolved"]), len(told)))
    if verdicts[-1:] == ["breach"]:
        assert told[-1] == "firing"


def test_history_is_bounded():
    ledger = after(["breach", *["clear"] * 400] * 60)
    assert (len(ledger.unsent), len(ledger.history)) == (120, 100)


def test_an_edited_alert_goes_on_firing_and_a_removed_one_resolves():
    ledger, stricter = after(["breach"]), Alert("auc", below=0.8, window="7d")
    ledger.adopt([Alert("drift"), stricter], 20)
    ledger.record(stricter, Finding("breach", 0.5, 100), 30)
    assert states(ledger) == ["firing"]
    ledger.adopt([Alert("drift")], 40)
    firing, resolved = ledger.unsent
    assert "was removed" in resolved.body["text"]
    assert (resolved.body["value"], resolved.undoes) == (None, firing.id)
    assert len(ledger.standings) == 1


def test_a_second_alert_on_one_metric_is_its_own():
    ledger, worse = after(["breach"]), Alert("auc", below=0.6)
    ledger.adopt([AUC, worse], 20)
    ledger.record(worse, Finding("breach", 0.5, 100), 30)
    assert states(ledger) == ["firing", "firing"]


def test_slack_reads_no_mention_in_a_message():
    [message] = after(["breach"], Alert("<!channel>&", above=0)).unsent
    assert "&lt;!channel&gt;&amp;" in message.body["text"]


def test_it_is_stored_whole_and_a_newer_format_is_left_alone():
    state = runtime.current().stores.traces.state
    expected = after(["breach"])
    expected.record(AUC, Finding("breach", late_labels=LateLabels(1.5, 2, 3.5)), 10)
    Ledger.change(state, "risk", lambda ledger: vars(ledger).update(vars(expected)))
    assert Ledger.read(state, "risk") == expected
    state.change("alerts/risk", lambda document: {**document, "format": 2})
    with pytest.raises(StorageError, match="Upgrade great-ai"):
        Ledger.change(state, "risk", lambda _: None)
