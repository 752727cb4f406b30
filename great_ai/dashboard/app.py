"""The Dash app: a header, and one callback that draws and refreshes the page at the address."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update
from flask import Flask
from plotly.io.json import to_json_plotly

from great_ai.dashboard import feedback
from great_ai.dashboard.pages import (
    drift,
    models,
    overview,
    quality,
    scatter,
    trace,
    traces,
    try_it,
)
from great_ai.dashboard.parts import Node, badge, box, empty, link, notice, switch
from great_ai.dashboard.visit import Visit
from great_ai.errors import StorageError

logger = logging.getLogger("great_ai")

REFRESH_SECONDS = 10
_INDEX = """<!doctype html>
<html lang="en">
  <head>{%metas%}<title>{%title%}</title><link rel="icon" href="ICON">{%css%}</head>
  <body>{%app_entry%}{%config%}{%scripts%}{%renderer%}</body>
</html>"""


class Page(NamedTuple):
    title: str
    frame: Callable[[Visit], Node]
    """Drawn once for an address, so that what somebody types into it stays."""
    live: Callable[[Visit], Node] = lambda _: None
    refreshes: Callable[[Visit], bool] = lambda _: True


_PAGES = {
    "": Page("Overview", overview.frame, overview.live),
    "traces": Page("Traces", traces.frame, traces.live, traces.refreshes),
    "try": Page("Try it", try_it.frame),
    "quality": Page("Quality", quality.frame, quality.live),
    "drift": Page("Drift", drift.frame, drift.live),
    "models": Page("Models", models.frame, models.live),
}


def create_server(home: Visit) -> Flask:
    """A WSGI app that answers under `/dashboard/`, ready for requests from several threads."""
    app = Dash(
        __name__,
        assets_folder=str(Path(__file__).parent / "assets"),
        routes_pathname_prefix="/dashboard/",
        requests_pathname_prefix=home.link(""),
        title=escape(f"{home.deployment.name} dashboard"),
        update_title=None,
        index_string=_INDEX.replace("ICON", escape(home.link("assets", "icon.svg"))),
        meta_tags=[{"name": "viewport", "content": "width=device-width, initial-scale=1"}],
        suppress_callback_exceptions=True,
        add_log_handler=False,
    )
    app.layout = html.Div(
        [
            dcc.Location(id="address", refresh=False),
            dcc.Interval(id="clock", interval=REFRESH_SECONDS * 1000),
            dcc.Store(id="tick"),
            dcc.Store(id="shown", data={}),
            html.Header(id="header"),
            html.Main([html.Div(id="frame"), html.Div(id="live")], disable_n_clicks=True),
            html.Footer(id="updated"),
            html.Div(id="early-graph", hidden=True),
        ],
        disable_n_clicks=True,
    )
    _route(app, home)
    feedback.register(app, home)
    try_it.register(app, home)
    scatter.register(app)
    server: Flask = app.server
    server.test_client().get("/dashboard/")  # Dash finishes its set-up in its first request
    return server


def _route(app: Dash, home: Visit) -> None:
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("greatAi", "tickIfWatched"),
        Output("tick", "data"),
        Input("clock", "n_intervals"),
        prevent_initial_call=True,
    )

    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("greatAi", "loadPlotlyEarly"),
        Output("early-graph", "children"),
        Input("address", "pathname"),
        Input("address", "search"),
    )

    @app.callback(
        [Output(name, "children") for name in ("header", "frame", "live", "updated")],
        Output("shown", "data"),
        Input("address", "pathname"),
        Input("address", "search"),
        Input("tick", "data"),
        State("shown", "data"),
        # A tick would make Dash drop the answer that it is still waiting for.
        running=[(Output("clock", "disabled"), True, False)],
    )
    def show(pathname: str, search: str, _: int, shown: dict[str, str]) -> Any:
        visit = home.at(pathname, search)
        page = _page_at(visit)
        address = f"{pathname}{search}"
        is_new = shown.get("address") != address
        if not is_new and not page.refreshes(visit):
            return no_update
        frame, has_frame = _attempt(page.frame, visit) if is_new else (no_update, True)
        live = _attempt(page.live, visit)[0] if has_frame else None
        digest = sha256(to_json_plotly(live).encode()).hexdigest()
        return (
            _header(visit),
            frame,
            live if is_new or digest != shown.get("digest") else no_update,
            live and f"Updated at {datetime.now(UTC):%H:%M:%S}. Times are in UTC.",
            {"address": address, "digest": digest} if has_frame else {},
        )


def _page_at(visit: Visit) -> Page:
    if visit.names_unknown_function:
        return Page("Not found", _no_such_function)
    if visit.page == "traces" and visit.item:
        return Page("Trace", trace.frame)
    return _PAGES.get(visit.page) or Page("Not found", _not_found)


def _not_found(visit: Visit) -> Node:
    back = link("Go to the overview", visit.link(""), "button")
    return empty("There is no such page", "Check the address, or choose a page above.", back)


def _no_such_function(visit: Visit) -> Node:
    names = ", ".join(visit.deployment.functions)
    back = link("Go to the overview", visit.link(""), "button")
    return empty("There is no such function", f"This service has {names}.", back)


def _attempt(draw: Callable[[Visit], Node], visit: Visit) -> tuple[Node, bool]:
    """What `draw` gives, or else why it failed; and whether it succeeded."""
    is_production = visit.deployment.settings.is_production
    try:
        return draw(visit), True
    except StorageError as error:
        logger.warning("%s", error)
        reason = "See the server's log." if is_production else str(error)
        return notice(
            "bad", "The store is not answering", f"{reason} This page will try again."
        ), False
    except Exception as error:
        logger.error(
            "A dashboard page failed: %s", type(error).__name__, exc_info=not is_production
        )
        return notice("bad", "This page could not be drawn", "See the server's log."), False


def _header(visit: Visit) -> Node:
    deployment = visit.deployment
    settings = deployment.settings
    tabs = [
        link(page.title, visit.link(name), "chosen" if name == visit.page else "")
        for name, page in _PAGES.items()
    ]
    docs = html.A("API docs", href=f"{visit.root}/docs", className="docs")
    return box(
        "masthead",
        box(
            "brand",
            link(deployment.name, visit.link("")),
            badge(settings.environment, "info" if settings.is_production else "plain"),
        ),
        html.Nav(tabs),
        docs if settings.route_config.docs_endpoints_enabled else None,
        _function_switch(visit) if deployment.has_several else None,
    )


def _function_switch(visit: Visit) -> Node:
    """Leads to the same page of each function. One trace's page belongs to none of them."""
    page = visit.page if visit.page in _PAGES else ""
    period = visit.options.get("period")
    is_about_one = not visit.item and not visit.names_unknown_function
    choices = [
        (name, visit.about(each).link(page, period=period), is_about_one and each is visit.function)
        for name, each in visit.deployment.functions.items()
    ]
    return box("functions", html.Span("Function", className="note"), switch(choices))
