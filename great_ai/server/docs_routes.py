"""The OpenAPI document and Swagger UI, served without a request to any other host."""

from importlib.resources import files
from pathlib import Path

from flask import Blueprint, Response, render_template, request, send_from_directory
from flask.typing import ResponseReturnValue

from great_ai.prediction.deployment import Deployment
from great_ai.server.replies import OWN_HOST_ONLY, json_response


def docs(deployment: Deployment) -> Blueprint:
    routes = Blueprint("docs", __name__)

    @routes.get("/openapi.json")
    def document() -> ResponseReturnValue:
        from great_ai.server.openapi import describe

        return json_response(describe(deployment, request.script_root))

    @routes.get("/docs")
    @routes.get("/docs/index.html")
    def page() -> ResponseReturnValue:
        html = render_template("docs.html", name=deployment.name, root=request.script_root)
        return html, OWN_HOST_ONLY

    @routes.get("/docs/<any('swagger-ui-bundle.js', 'swagger-ui.css'):name>")
    def asset(name: str) -> Response:
        return send_from_directory(str(files("flask_swagger_ui") / "dist"), name, max_age=3600)

    @routes.get("/favicon.ico")
    def icon() -> Response:
        return send_from_directory(Path(__file__).parent / "templates", "icon.svg", max_age=3600)

    return routes
