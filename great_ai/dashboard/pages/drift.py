"""Recent calls against the reference, feature by feature."""

from math import ceil

from great_ai.dashboard import charts, wording
from great_ai.dashboard.parts import (
    Node,
    Tone,
    badge,
    bar,
    box,
    card,
    empty,
    heading,
    link,
    no_traffic,
    note,
    notice,
    table,
)
from great_ai.dashboard.visit import Visit
from great_ai.monitoring.results import Distribution, Drift, DriftStatus, FeatureDrift

_PLOTS = 4
_RANGES_NAMED = 5
_STATUSES: dict[DriftStatus, tuple[str, Tone]] = {
    "drift": ("Drifted", "warning"),
    "ok": ("Stable", "good"),
    "not_enough_data": ("Too little data", "plain"),
}


def frame(visit: Visit) -> Node:
    return heading("Drift", "Whether recent inputs and outputs still look like the reference.")


def live(visit: Visit) -> Node:
    drift = visit.monitor.drift()
    if not drift.recent_samples:
        return no_traffic(visit)
    ranked = sorted(
        drift.features.items(), key=lambda pair: (pair[1].status != "drift", -(pair[1].score or 0))
    )
    judged = [name for name, feature in ranked if feature.status != "not_enough_data"]
    if not judged:
        advice = "Upload training data with add_ground_truth, or wait for more traffic."
        advice = "Wait for more traffic." if drift.reference == "train" else advice
        return empty("Not enough data yet", f"{_compared(drift)} {advice}")

    chosen = [name for name in [visit.options.get("feature")] if name in drift.features]
    plotted = list(dict.fromkeys([*filter(None, chosen), *judged]))[:_PLOTS]
    plots = [_plot(position, name, drift.features[name]) for position, name in enumerate(plotted)]
    features = wording.counted(len(judged), "feature")
    verdict = (
        notice("warning", f"Drift in {len(drift.drifted)} of {features}", _compared(drift))
        if drift.drifted
        else notice("good", f"No drift in {features}", _compared(drift))
    )
    return box("sections", verdict, box("columns", *plots), _table(visit, drift, ranked))


def _compared(drift: Drift) -> str:
    recent = f"The latest {wording.counted(drift.recent_samples, 'call')}"
    if drift.reference != "train":
        return f"{recent} against the earliest {drift.reference_samples:,}."
    sample = "a sample of " if drift.is_sampled else ""
    return f"{recent} against {sample}{drift.reference_samples:,} training examples."


def _plot(position: int, name: str, feature: FeatureDrift) -> Node:
    has_missing = bool(feature.reference.missing or feature.recent.missing)
    labels = [charts.plain(label, 18) for label in [*feature.bins, "(missing)"]]
    # Bars go by place, since two labels may be cut to the same text.
    places = list(range(len(feature.bins) + has_missing))
    step = 1 if feature.kind == "category" else ceil(len(places) / _RANGES_NAMED)
    ticks = places[::-step]

    def series(title: str, side: Distribution, colour: str) -> charts.Series:
        shares = [*side.shares, side.missing][: len(places)]
        return charts.bars(
            title, places, shares, colour, customdata=labels, hovertemplate="%{customdata}: %{y}"
        )

    plot = charts.chart(
        f"drift-{position}",
        [
            series("Reference", feature.reference, charts.GREY),
            series("Recent", feature.recent, charts.BLUE),
        ],
        x={"tickvals": ticks, "ticktext": [labels[i] for i in ticks], "tickfont": {"size": 11}},
        hovermode="closest",
        y={"tickformat": ".0%", "hoverformat": ".1%"},
        height=210,
        bargap=0.25,
    )
    title = wording.cut(name, 80) + (", length in characters" if feature.kind == "length" else "")
    return card(title, plot, aside=badge(*_STATUSES[feature.status]))


def _table(visit: Visit, drift: Drift, ranked: list[tuple[str, FeatureDrift]]) -> Node:
    rows = [
        [
            link(wording.cut(name, 80), visit.changed(feature=name)),
            badge(*_STATUSES[feature.status]),
            _moved(feature),
            _p_value(feature.p_value),
            f"{wording.percent(feature.reference.missing)} → "
            f"{wording.percent(feature.recent.missing)}",
        ]
        for name, feature in ranked
    ]
    left_out = (
        f" {drift.features_left_out:,} rarer ones are not watched."
        if drift.features_left_out
        else ""
    )
    return card(
        "All features",
        table(["Feature", "Status", "Traffic moved", "Adjusted p", "Missing"], rows, "features"),
        note(
            f"A feature has drifted when its shift is both significant and sizeable. "
            f"Choose one to plot it.{left_out}"
        ),
    )


def _moved(feature: FeatureDrift) -> Node:
    if feature.score is None:
        return wording.MISSING
    tone: Tone = "warning" if feature.status == "drift" else "plain"
    return box("measure", f"{feature.score:.0%}", bar(feature.score, tone))


def _p_value(p_value: float | None) -> str:
    if p_value is None:
        return wording.MISSING
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
