from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai.monitoring.period import Period, PeriodError

NOW = datetime(2030, 1, 31, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "150min",
        "2.5h",
        " 2.5 Hours ",
        "2030-01-31T09:30",
        "2030-01-31 09:30",
        "2030-01-31t09:30:00z",
        "2030-01-31 09:30:00 UTC",
        "2030-01-31T10:30+01:00",
        "2030-01-31T10:30:00 01:00",
        "2030-01-31T04:30:00.000-05:00",
    ],
)
def test_the_spellings_of_one_moment(text):
    assert Period.read(text, "").stamps(NOW) == ("2030-01-31T09:30:00.000000", None)


@pytest.mark.parametrize("text", ["7", "-7d", "1m", "1896082200", "01/02/2030", "2030-13-01", "\0"])
def test_an_end_that_could_mean_anything_is_refused(text):
    with pytest.raises(PeriodError, match="Give until as an age") as caught:
        Period.read(None, text)
    assert caught.value.end == "until"


def test_a_period_with_nothing_in_it_is_refused():
    with pytest.raises(PeriodError, match="Swap"):
        Period.read("1d", "7d")
    with pytest.raises(PeriodError, match="next date"):
        Period.read("2030-01-31", "2030-01-31")


def test_an_age_past_the_calendar_is_all_time():
    assert Period.read("99999999999w", "now").at(NOW) == (datetime.min.replace(tzinfo=UTC), NOW)


@given(st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1)), st.integers(-720, 840))
def test_any_moment_in_any_zone_is_read_back_even_without_its_plus(moment, minutes):
    moment = moment.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    assert Period.read(moment.isoformat().replace("+", " "), None) == Period(since=moment)
