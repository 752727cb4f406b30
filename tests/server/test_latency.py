from prometheus_client import CollectorRegistry, Histogram

from great_ai import GreatAI
from great_ai.runtime import latency
from tests.server.in_process import ask, predict


def test_it_is_the_histogram_that_prometheus_client_would_give():
    seconds = [0, 2**-10, 0.25, 0.25, 0.375, 300, 301]
    ours, theirs = CollectorRegistry(), CollectorRegistry()
    latency.FunctionLatencies(latency.Latencies(ours), "f").observe(seconds)
    histogram = Histogram(latency._NAME, "", ["function"], buckets=latency._BOUNDS, registry=theirs)
    for each in seconds:
        histogram.labels("f").observe(each)

    [found], [wanted] = latency.with_histogram(ours.collect()), theirs.collect()
    assert found.type == "histogram"
    assert found.samples == [each for each in wanted.samples if "_created" not in each.name]


def test_a_scrape_shows_the_histogram_and_not_its_counters():
    function = GreatAI.create(lambda: 1)
    predict(function)
    text = ask(function, "GET", "/metrics").text
    assert 'great_ai_request_duration_seconds_bucket{le="+Inf"} 1.0' in text
    assert latency._COUNTS not in text
