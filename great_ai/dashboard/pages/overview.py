"""What needs attention, then the traffic of a period, then what this service is."""

from collections.abc import Iterator

from dash import html

from great_ai.dashboard import charts, scores, wording
from great_ai.dashboard.parts import (
    Node,
    box,
    card,
    empty,
    facts,
    figure,
    heading,
    link,
    no_traffic,
    note,
    notice,
    period_switch,
)
from great_ai.dashboard.search import predictions
from great_ai.dashboard.visit import Visit
from great_ai.errors import StorageError
from great_ai.monitoring.results import Calls, Quality, Traffic

_PERIOD = "24h"
_ALARMING_FAILURES = 0.01
_ALARMING_REFUSALS = 0.1


def frame(visit: Visit) -> Node:
    summary = visit.deployment.predictor.documentation.partition("\n\n")[0]
    return heading("Overview", summary or None, period_switch(visit, visit.period(_PERIOD)[0]))


def live(visit: Visit) -> Node:
    alerts = list(_service_alerts(visit))
    period, span = visit.period(_PERIOD)
    try:
        traffic = visit.monitor.traffic(span)
        if traffic.overall.count:
            quality = visit.monitor.quality(span)
            alerts += _traffic_alerts(visit, traffic.overall, period)
            body = [_figures(traffic.overall, quality), _plots(traffic), _sampling(traffic)]
        else:
            body = [_quiet(visit)]
    except StorageError:
        if not alerts:
            raise
        body = []
    return box("sections", box("notices", *alerts) if alerts else None, *body, _about(visit))


def _service_alerts(visit: Visit) -> Iterator[Node]:
    deployment = visit.deployment
    storage = deployment.settings.recorder.status()
    if storage.is_degraded:
        waiting = f"{wording.counted(storage.waiting, 'trace')} on disk will be delivered later."
        yield notice("bad", "The trace store is slow or down", f"Predictions go on. {waiting}")
    if storage.lost:
        lost = f"{wording.counted(storage.lost, 'trace')} could not be stored"
        yield notice("bad", lost, "See the server's log for the cause.")
    if not deployment.has_models_loaded:
        yield notice("warning", "The models are not loaded yet", "If this lasts, see the log.")
    for problem in deployment.alias_problems:
        yield notice(
            "bad",
            "An alias is not followed",
            problem,
            link("Models", visit.link("models"), "button"),
        )


def _traffic_alerts(visit: Visit, calls: Calls, period: str) -> Iterator[Node]:
    see_them = link("See them", visit.link("traces", show="failed", period=period), "button")
    failed, refused = (calls.errors - calls.refused) / calls.count, calls.refused / calls.count
    if failed >= _ALARMING_FAILURES:
        yield notice(
            "bad",
            f"{wording.percent(failed)} of calls failed",
            "The function raised an exception.",
            see_them,
        )
    if refused >= _ALARMING_REFUSALS:
        yield notice(
            "warning",
            f"{wording.percent(refused)} of calls were refused",
            "Their input did not pass validation.",
            see_them,
        )
    if drifted := visit.monitor.drift().drifted:
        title = f"{wording.counted(len(drifted), 'feature')} drifted"
        names = wording.cut(", ".join(drifted), 120)
        words = f"Recent calls differ from the reference in {names}."
        yield notice("warning", title, words, link("Compare", visit.link("drift"), "button"))


def _figures(calls: Calls, quality: Quality) -> Node:
    latency, metric = calls.latency, scores.headline(quality)
    tail = (
        latency
        and f"p95 {wording.duration(latency.p95)}{wording.DOT}p99 {wording.duration(latency.p99)}"
    )
    failures = calls.errors - calls.refused
    return box(
        "figures",
        figure("Predictions", f"{calls.count:,}", f"{quality.with_feedback:,} with feedback"),
        figure(
            "Errors",
            wording.percent(calls.errors / calls.count),
            f"{failures:,} failed, {calls.refused:,} refused",
        ),
        figure("Median latency", wording.duration(latency.p50 if latency else None), tail),
        figure(
            "Cache hits",
            wording.percent(calls.cache_hits / calls.count),
            wording.counted(calls.cache_hits, "call"),
        ),
        figure(
            scores.title(metric),
            scores.spelled(quality, metric),
            wording.counted(quality.samples, "sample"),
        )
        if metric
        else figure("Quality", wording.MISSING, "No feedback to score"),
    )


def _plots(traffic: Traffic) -> Node:
    buckets = traffic.buckets
    times = [each.start for each in buckets]
    computed = [max(each.count - each.cache_hits - each.errors, 0) for each in buckets]
    counts = [
        charts.bars("Run", times, computed, charts.BLUE),
        charts.bars("Cached", times, [each.cache_hits for each in buckets], charts.PALE),
        charts.bars("Errors", times, [each.errors for each in buckets], charts.RED),
    ]
    latencies = [
        charts.line(
            name, times, [each.latency and getattr(each.latency, name) for each in buckets], colour
        )
        for name, colour in {
            "p50": charts.BLUE,
            "p95": charts.PALETTE[1],
            "p99": charts.GREY,
        }.items()
    ]
    across = charts.time_axis(times, traffic.bucket_width)
    per = note(f"per {wording.span(traffic.bucket_width)}")
    return box(
        "columns",
        card(
            "Traffic",
            charts.chart(
                "traffic",
                counts,
                x=across,
                y=charts.count_axis(max(b.count for b in buckets)),
                barmode="stack",
            ),
            aside=per,
        ),
        card(
            "Latency",
            charts.chart(
                "latency", latencies, x=across, y={"ticksuffix": " ms", "hoverformat": ".3~r"}
            ),
        ),
    )


def _sampling(traffic: Traffic) -> Node:
    words = f"Errors and latencies are estimated from a sample of {traffic.traces_read:,} traces."
    return note(f"{words} Calls and cache hits are exact.") if traffic.is_sampled else None


def _quiet(visit: Visit) -> Node:
    newest = list(visit.deployment.settings.traces.select(predictions(visit, 1)))
    if not newest:
        return no_traffic(visit)
    words = f"The latest was on {wording.moment(newest[0]['created'], in_full=True)}."
    return empty(
        "No predictions in this period",
        words,
        link("Show all time", visit.changed(period="all"), "button"),
    )


def _about(visit: Visit) -> Node:
    deployment = visit.deployment
    try:
        version = deployment.version
    except (FileNotFoundError, StorageError):
        version = f"{deployment.settings.version}, with a model that cannot be found"
    identity = [
        ("Function", deployment.name),
        ("Version", version),
        ("Environment", deployment.settings.environment),
    ]
    documentation = deployment.predictor.documentation
    configuration = [
        (html.Code(name), str(value)) for name, value in deployment.settings.describe().items()
    ]
    return box(
        "columns",
        card(
            "Service",
            facts(identity),
            box("prose", documentation)
            if documentation
            else note("Give the function a docstring, and it shows here."),
        ),
        card("Configuration", facts(configuration, "wide")),
    )
