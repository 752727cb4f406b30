import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from great_ai import ArgumentValidationError, GreatAI, add_ground_truth
from great_ai.monitoring import monitor as monitor_module
from great_ai.monitoring import sampling
from great_ai.monitoring.timeline import Timeline
from great_ai.tracing.trace import timestamp
from tests.monitoring.history import call, monitor_of, store


def test_an_empty_store_has_no_traffic_quality_or_drift(any_store):
    monitor = monitor_of()
    traffic = monitor.traffic(timedelta(hours=1))
    assert (traffic.overall.count, traffic.overall.latency, traffic.is_sampled) == (0, None, False)
    assert (monitor.quality().samples, monitor.quality().kind) == (0, None)
    assert monitor.drift().features == {}


def test_real_calls_are_counted_and_nothing_else_is():
    @GreatAI.create
    def invert(x: int):
        return 1 / x

    for x in (1, 1, 1, 2):
        invert(x)
    with pytest.raises(ZeroDivisionError):
        invert(0)
    with pytest.raises(ArgumentValidationError):
        invert("one")
    add_ground_truth([1], [1], function=invert)
    store([call(function="another")])

    overall = monitor_of(invert).traffic().overall
    assert (overall.count, overall.cache_hits, overall.errors, overall.refused) == (6, 2, 2, 1)


def test_a_period_is_cut_into_buckets_with_their_own_percentiles(any_store):
    store(call(ago=1800, original_execution_time_ms=ms) for ms in range(1, 101))
    store([call(ago=4000), call(ago=-500, original_execution_time_ms=7)])
    store([call(ago=600, exception="KeyError", original_execution_time_ms=9999)])

    traffic = monitor_of().traffic(timedelta(hours=1))

    assert traffic.bucket_width == timedelta(minutes=2)
    assert traffic.overall.count == sum(bucket.count for bucket in traffic.buckets) == 102
    assert (traffic.overall.latency.p50, traffic.overall.latency.p99) == (50, 99)
    assert traffic.buckets[-1].latency.p50 == 7
    assert [bucket.latency for bucket in traffic.buckets if bucket.errors] == [None]


def test_a_sample_stands_for_the_whole_period_and_counts_stay_exact(any_store):
    """A quiet day, and a burst of ten seconds in whose second half every call failed."""
    rng = random.Random(0)
    store(call(ago=rng.uniform(0, 80_000), original_execution_time_ms=100) for _ in range(1000))
    start = datetime.now(UTC) - timedelta(hours=5)
    store(
        call(
            created=start + timedelta(milliseconds=2 * i),
            original_execution_time_ms=1,
            exception="KeyError" if i >= 2500 else None,
            tags=["cached"] * (i < 777),
        )
        for i in range(5000)
    )

    traffic = monitor_of().traffic(timedelta(days=1))

    assert traffic.is_sampled == (any_store != "tinydb") == (traffic.traces_read < 4500)
    assert traffic.overall.count == sum(bucket.count for bucket in traffic.buckets) == 6000
    assert traffic.overall.cache_hits == sum(b.cache_hits for b in traffic.buckets) == 777
    assert traffic.overall.errors == pytest.approx(2500, abs=150)
    assert (traffic.overall.latency.p50, traffic.overall.latency.p95) == (1, 100)
    assert all(bucket.latency for bucket in traffic.buckets if bucket.count)


def test_traces_that_are_slow_to_read_end_the_reading_early_and_say_so(monkeypatch):
    store(call(ago=i) for i in range(1000))
    monkeypatch.setattr(sampling, "_BUDGET_SECONDS", 0)
    traffic = monitor_of().traffic()
    assert (traffic.overall.count, traffic.is_sampled) == (1000, True)
    assert traffic.traces_read < 200
    assert sum(bucket.latency is not None for bucket in traffic.buckets) > 20


@given(st.timedeltas(timedelta(0), timedelta(days=700_000)), st.floats(0, 1))
def test_every_moment_lies_in_one_of_at_most_forty_buckets(period, share):
    now = datetime(2030, 5, 6, 7, 8, 9, 10, UTC)
    timeline, moment = Timeline(now - period, now), max(now - period * share, now - period)
    start = timeline.starts[timeline.bucket_of(timestamp(moment))]
    assert len(timeline.starts) <= 40
    assert start <= moment < start + timeline.width


@pytest.mark.parametrize("is_costly", [True, False])
def test_only_a_costly_result_is_kept(monkeypatch, is_costly):
    monkeypatch.setattr(monitor_module, "_TRIFLING_SECONDS", -1 if is_costly else 100)
    monkeypatch.setattr(monitor_module, "_SHORTEST_SECONDS", 60)
    monitor = monitor_of()
    monitor.traffic()
    store([call()])
    assert monitor.traffic().overall.count == (0 if is_costly else 1)

    later = time.monotonic() + 61
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert monitor.traffic().overall.count == 1


def test_threads_that_ask_at_once_share_one_computation(monkeypatch):
    monkeypatch.setattr(monitor_module, "_TRIFLING_SECONDS", -1)
    monkeypatch.setattr(monitor_module, "_SHORTEST_SECONDS", 60)
    store(call() for _ in range(500))
    monitor, computed, start = monitor_of(), [], threading.Barrier(8)
    monitor._update_gauges = computed.append

    def ask(_):
        start.wait()
        return monitor.traffic()

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(ask, range(8))) == computed * 8


def test_nothing_heavy_is_imported_until_quality_or_drift_is_asked_for():
    program = (
        "import sys, great_ai.server.http.application, great_ai.cli.evaluate\n"
        "print({'numpy', 'scipy', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_a_subclass_of_the_refusal_counts_as_one():
    class TooShortError(ArgumentValidationError): ...

    @GreatAI.create
    def predict(text):
        raise TooShortError("say more")

    with pytest.raises(TooShortError):
        predict("a")
    overall = monitor_of(predict).traffic().overall
    assert (overall.errors, overall.refused) == (1, 1)


def test_ground_truth_with_the_tag_online_is_no_traffic():
    add_ground_truth([1], [1], function="predict", tags=["online", "test"])

    @GreatAI.create
    def predict(x):
        return x

    assert monitor_of(predict).traffic().overall.count == 0
    assert predict.evaluate().samples == 1
