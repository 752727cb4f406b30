"""Predictions against the feedback that they got."""

from dash import html

from great_ai.dashboard import charts, scores, wording
from great_ai.dashboard.parts import (
    Node,
    box,
    card,
    code,
    empty,
    figure,
    heading,
    link,
    note,
    notice,
    period_switch,
    table,
)
from great_ai.dashboard.visit import Visit
from great_ai.monitoring.results import ConfusionMatrix, Quality

_PERIOD = "all"
_LABELS_BESIDE_A_PLOT = 6


def frame(visit: Visit) -> Node:
    words = "Live predictions scored against their feedback."
    return heading("Quality", words, period_switch(visit, visit.period(_PERIOD)[0]))


def live(visit: Visit) -> Node:
    period, span = visit.period(_PERIOD)
    quality = visit.monitor.quality(span)
    if not quality.with_feedback:
        return _no_feedback(visit, is_all_time=span is None)
    unfit = quality.unfit and notice(
        "warning",
        f"The feedback on {wording.counted(quality.unfit, 'trace')} is not scored",
        "It does not have the form of the function's output.",
        link("See feedback", visit.link("traces", show="feedback", period=period), "button"),
    )
    if not quality.samples:
        return unfit or _no_feedback(visit, is_all_time=span is None)

    samples = (
        f"sampled from {quality.with_feedback:,}"
        if quality.is_sampled
        else "predictions with feedback"
    )
    figures = [
        figure(scores.title(metric), scores.spelled(quality, metric), scores.MEANINGS.get(metric))
        for metric in quality.metrics
    ]
    confusion = quality.confusion
    is_beside = confusion and len(confusion.labels) <= _LABELS_BESIDE_A_PLOT
    return box(
        "sections",
        unfit or None,
        box("figures", *figures, figure("Samples", f"{quality.samples:,}", samples)),
        box(
            "columns" if is_beside else "sections",
            _over_time(quality),
            confusion and _matrix(confusion),
        ),
        _by_version(quality),
    )


def _over_time(quality: Quality) -> Node:
    first = scores.headline(quality) or ""
    # One axis cannot hold both shares and amounts, nor R² beside an error.
    metrics = [
        m for m in quality.metrics if scores.is_share(m) == scores.is_share(first) and m != "r2"
    ]
    buckets = quality.over_time
    times, samples = [each.start for each in buckets], [each.samples for each in buckets]
    lines = [
        charts.line(
            scores.title(metric), times, [each.metrics.get(metric) for each in buckets], colour
        )
        for metric, colour in zip(metrics, charts.PALETTE, strict=False)
    ]
    shares = {"tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.05]}
    plot = charts.chart(
        "quality",
        [*lines, charts.bars("Samples", times, samples, charts.PALE, yaxis="y2")],
        x={**charts.time_axis(times, quality.bucket_width), "anchor": "y2"},
        y={"domain": [0.22, 1], **(shares if scores.is_share(first) else {"hoverformat": ".4~r"})},
        yaxis2={
            "domain": [0, 0.16],
            "showgrid": False,
            "zeroline": False,
            "fixedrange": True,
            "showticklabels": False,
        },
        hoversubplots="axis",
        height=280,
    )
    return card("Over time", plot, aside=note(f"per {wording.span(quality.bucket_width)}"))


def _matrix(confusion: ConfusionMatrix) -> Node:
    labels = [html.Span(wording.cut(label, 16), title=label[:200]) for label in confusion.labels]
    rows = [
        [labels[i], *(_cell(count, sum(counts), is_right=i == j) for j, count in enumerate(counts))]
        for i, counts in enumerate(confusion.counts)
        if any(counts)
    ]
    aside = note("Rows are feedback, columns are predictions")
    return card(
        "Confusion matrix",
        table(["", *labels], rows, "matrix"),
        aside=aside,
        style={"--labels": str(len(labels))},
    )


def _cell(count: int, total: int, *, is_right: bool) -> Node:
    if not count:
        return "0"
    share = count / total
    style = {"--share": f"{0.15 + 0.85 * share:.2f}"}
    return box(
        f"shade {'info' if is_right else 'bad'}",
        f"{count:,}",
        style=style,
        title=f"{wording.percent(share)} of this row",
    )


def _by_version(quality: Quality) -> Node:
    if not any(score.models for score in quality.by_version.values()):
        return None
    rows = [
        [name, *(scores.spelled(score, metric) for metric in quality.metrics), f"{score.samples:,}"]
        for name, score in reversed(quality.by_version.items())
    ]
    return card(
        "By model version", table(["Version", *map(scores.title, quality.metrics), "Samples"], rows)
    )


def _no_feedback(visit: Visit, *, is_all_time: bool) -> Node:
    if not is_all_time:
        everything = link("Show all time", visit.changed(period="all"), "button")
        return empty("No feedback in this period", "Choose a longer one.", everything)
    if not visit.deployment.settings.route_config.feedback_endpoints_enabled:
        return empty(
            "Feedback is disabled",
            "This service has RouteConfig(feedback_endpoints_enabled=False).",
        )
    return empty(
        "No feedback yet",
        "Open a trace and say what the right answer was, or send it from your own code:",
        code(f'PUT {visit.root}/traces/<trace id>/feedback\n{{"feedback": "the right answer"}}'),
        link("Choose a trace", visit.link("traces", show="unlabelled"), "button primary"),
    )
