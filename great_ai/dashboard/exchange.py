"""Routes that the dashboard's own scripts ask.

A callback of Dash's has no time limit and does not tell the page that it failed. These do.
"""

from collections.abc import Callable
from typing import Any

from dash import Dash
from flask import Response, request
from plotly.io.json import to_json_plotly

Question = dict[str, Any]


def as_json(value: Any) -> str:
    """Components too, as Dash itself would send them."""
    text: str = to_json_plotly(value)
    return text


def answer(app: Dash, method: str, path: str, reply: Callable[[Question], Any]) -> None:
    """Let `greatAi.ask(path)` of assets/connection.js reach `reply`."""

    def view() -> Response:
        question = request.args.to_dict() if method == "GET" else request.get_json()
        headers = {"Cache-Control": "no-store"}
        return Response(as_json(reply(question)), headers=headers, mimetype="application/json")

    app.server.add_url_rule(f"/dashboard/{path}", path, view, methods=[method])
