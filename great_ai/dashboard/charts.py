"""Plots in one style. Figures are plain data, which spares importing Plotly's classes."""

from datetime import datetime, timedelta
from html import escape
from typing import Any

from dash import dcc

from great_ai.dashboard import wording
from great_ai.dashboard.parts import Node, box

BLUE, PALE, RED, GREY = "#2b5fd9", "#a9c0f2", "#d1453b", "#a3adbd"
PALETTE = (BLUE, "#e08a1e", "#1d9a78", "#9256d9", "#d6538c", "#1a9bc0", "#8a7a2b", "#5b6678")
_AXIS = {
    "gridcolor": "#edf0f5",
    "linecolor": "#d9dee7",
    "zeroline": False,
    "automargin": True,
    "ticklabelstandoff": 4,
}

Series = dict[str, Any]


def plain(text: str, length: int = 40) -> str:
    """Users' text for Plotly, which would otherwise read tags and links in it."""
    return escape(wording.cut(text, length), quote=False)


def chart(
    name: str,
    series: list[Series],
    *,
    x: dict[str, Any] | None = None,
    y: dict[str, Any] | None = None,
    height: int = 240,
    **layout: Any,
) -> Node:
    layout = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "font": {"family": "Inter, system-ui, sans-serif", "size": 12, "color": "#5b6678"},
        "colorway": PALETTE,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "xaxis": {**_AXIS, "showgrid": False, "showline": True, "fixedrange": True, **(x or {})},
        "yaxis": {**_AXIS, "rangemode": "tozero", "fixedrange": True, "nticks": 6, **(y or {})},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "hovermode": "x unified",
        "hoverlabel": {"bgcolor": "#fff", "bordercolor": "#d9dee7", "font": {"color": "#1b2433"}},
        "dragmode": False,
        "uirevision": name,
        **layout,
    }
    graph = dcc.Graph(
        id=name,
        figure={"data": series, "layout": layout},
        config={"displayModeBar": False, "showTips": False},
        responsive=True,
        style={"height": "100%"},
    )
    return box("chart", graph, style={"height": height})  # holds the place while Plotly loads


def bars(name: str, x: list[Any], y: list[Any], colour: str, **more: Any) -> Series:
    return {"type": "bar", "name": plain(name), "x": x, "y": y, "marker": {"color": colour}, **more}


def line(name: str, x: list[Any], y: list[Any], colour: str, **more: Any) -> Series:
    style = {"mode": "lines+markers", "line": {"color": colour, "width": 2}, "marker": {"size": 4}}
    return {"type": "scatter", "name": plain(name), "x": x, "y": y, **style, **more}


def band(name: str, x: list[Any], low: list[Any], high: list[Any], colour: str) -> Series:
    """A pale area between two lines, such as an interval. `None` leaves a gap."""
    return {"type": "band", "name": plain(name), "x": x, "low": low, "y": high, "colour": colour}


def time_axis(starts: list[datetime], width: timedelta) -> dict[str, Any]:
    """Spans every bucket, also the empty ones, so that plots of one period line up."""
    return {
        "type": "date",
        "range": [starts[0] - width / 2, starts[-1] + width / 2],
        "nticks": 6,
        "tickangle": 0,
        "hoverformat": "%-d %b %Y, %H:%M",
        "tickformatstops": [
            {"dtickrange": [None, 59_000], "value": "%H:%M:%S"},
            {"dtickrange": [60_000, 86_399_000], "value": "%H:%M\n%-d %b"},
            {"dtickrange": [86_400_000, None], "value": "%-d %b\n%Y"},
        ],
    }


def count_axis(highest: int) -> dict[str, Any]:
    return {"dtick": 1} if highest < 6 else {}
