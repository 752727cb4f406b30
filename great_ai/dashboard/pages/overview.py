"""What needs attention, then the traffic of a period, then what this service is."""

from collections.abc import Iterator

from dash import html

from great_ai.dashboard import charts, scores, storage, wording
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
    table,
)
from great_ai.dashboard.search import predictions
from great_ai.dashboard.visit import Visit
from great_ai.errors import StorageError
from great_ai.monitoring.results import Calls, Quality, Traffic

_PERIOD = "24h"
_ALARMING_FAILURES = 0.01
_ALARMING_REFUSALS = 0.1
_ALARMING_CANCELLATIONS = 0.05


def frame(visit: Visit) -> Node:
    summary = visit.function.documentation.partition("\n\n")[0]
    return heading("Overview", summary or None, period_switch(visit, visit.period(_PERIOD)[0]))


def live(visit: Visit) -> Node:
    alerts = list(_service_alerts(visit))
    _, span = visit.period(_PERIOD)
    try:
        # Every function's trouble is shown, so that a healthy one cannot hide a broken one.
        for function in visit.deployment.functions.values():
            alerts += _traffic_alerts(visit.about(function))
        traffic = visit.monitor.traffic(span)
        if traffic.overall.count:
            quality = visit.monitor.quality(span)
            body = [_figures(traffic.overall, quality), _plots(traffic), _sampling(traffic)]
        else:
            body = [_quiet(visit)]
        if visit.deployment.has_several:
            body.append(_functions(visit))
    except StorageError:
        if not alerts:
            raise
        body = []
    return box("sections", box("notices", *alerts) if alerts else None, *body, _about(visit))


def _service_alerts(visit: Visit) -> Iterator[Node]:
    deployment = visit.deployment
    yield from storage.alerts(deployment.runtime)
    if not deployment.has_models_loaded:
        yield notice("warning", "The models are not loaded yet", "If this lasts, see the log.")
    for problem in deployment.runtime.models.complaints:
        yield notice(
            "bad",
            "A model may be out of date",
            problem,
            link("Models", visit.link("models"), "button"),
        )


def _traffic_alerts(visit: Visit) -> Iterator[Node]:
    period, span = visit.period(_PERIOD)
    calls = visit.monitor.traffic(span).overall
    if not calls.count:
        return
    whose = f"{visit.function.name}: " if visit.deployment.has_several else ""
    see_them = link("See them", visit.link("traces", show="failed", period=period), "button")
    failed = (calls.errors - calls.refused) / calls.count
    if failed >= _ALARMING_FAILURES:
        title = f"{whose}{wording.percent(failed)} of calls failed"
        yield notice("bad", title, "The function raised an exception.", see_them)
    refused = calls.refused / calls.count
    if refused >= _ALARMING_REFUSALS:
        title = f"{whose}{wording.percent(refused)} of calls were refused"
        yield notice("warning", title, "Their input did not pass validation.", see_them)
    cancelled = calls.cancelled / calls.count
    if cancelled >= _ALARMING_CANCELLATIONS:
        title = f"{whose}{wording.percent(cancelled)} of calls were cancelled"
        address = visit.link("traces", show="cancelled", period=period)
        words = "Their callers left before the answer was ready."
        yield notice("warning", title, words, link("See them", address, "button"))
    if drifted := visit.monitor.drift().drifted:
        title = f"{whose}{wording.counted(len(drifted), 'feature')} drifted"
        names = wording.cut(", ".join(drifted), 120)
        words = f"Recent calls differ from the reference in {names}."
        yield notice("warning", title, words, link("Compare", visit.link("drift"), "button"))


def _functions(visit: Visit) -> Node:
    rows = [_function_row(visit.about(each)) for each in visit.deployment.functions.values()]
    titles = ["Function", "Predictions", "Errors", "Median latency", "Quality"]
    return card("All functions", table(titles, rows))


def _function_row(visit: Visit) -> list[Node]:
    _, span = visit.period(_PERIOD)
    calls = visit.monitor.traffic(span).overall
    quality = visit.monitor.quality(span)
    score = wording.MISSING
    if metric := scores.headline(quality):
        score = f"{scores.title(metric)} {scores.spelled(quality, metric)}"
    return [
        link(visit.function.name, visit.changed()),
        f"{calls.count:,}",
        wording.percent(calls.errors / calls.count) if calls.count else wording.MISSING,
        wording.duration(calls.latency.p50 if calls.latency else None),
        score,
    ]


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
    computed = [max(b.count - b.cache_hits - b.errors - b.cancelled, 0) for b in buckets]
    counts = [
        charts.bars("Run", times, computed, charts.BLUE),
        charts.bars("Cached", times, [each.cache_hits for each in buckets], charts.PALE),
        charts.bars("Errors", times, [each.errors for each in buckets], charts.RED),
    ]
    if traffic.overall.cancelled:
        cancelled = [each.cancelled for each in buckets]
        counts.append(charts.bars("Cancelled", times, cancelled, charts.GREY))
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
    newest = list(visit.deployment.stores.traces.select(predictions(visit, 1)))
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
        ("Function", visit.function.name),
        ("Version", version),
        ("Environment", deployment.settings.environment),
    ]
    documentation = visit.function.documentation
    configuration = [
        (html.Code(name), str(value)) for name, value in deployment.runtime.describe().items()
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
        storage.summary(deployment.runtime),
    )
