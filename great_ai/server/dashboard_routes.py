"""`/dashboard`. Dash is heavy, so it is imported and set up only once somebody asks for it."""

import threading
from functools import partial
from typing import TYPE_CHECKING, Any

from flask import Blueprint, Flask, Response, redirect, request

from great_ai.prediction.deployment import Deployment
from great_ai.server.replies import OWN_HOST_ONLY

if TYPE_CHECKING:
    from great_ai.monitoring.monitor import Monitor


def dashboard(deployment: Deployment, monitor: "Monitor") -> Blueprint:
    routes = Blueprint("dashboard", __name__)
    lock = threading.Lock()
    # Dash fixes its prefix when it is built, and one app may be mounted under several.
    by_prefix: dict[str, Flask] = {}

    def server_for(prefix: str) -> Flask:
        with lock:
            if prefix not in by_prefix:
                from great_ai.dashboard.app import create_server
                from great_ai.dashboard.visit import Visit
                from great_ai.server.schemas import schemas_of

                predictor = deployment.predictor
                schemas = partial(schemas_of, predictor.signature, predictor.secrets)
                by_prefix[prefix] = create_server(Visit(deployment, monitor, schemas, prefix))
            return by_prefix[prefix]

    @routes.get("/")
    def home() -> Any:
        return redirect(f"{request.script_root}/dashboard/")

    @routes.get("/dashboard/", strict_slashes=False)
    @routes.route("/dashboard/<path:rest>", methods=["GET", "POST"])
    def forward(rest: str = "") -> Any:
        environ = request.environ if rest else {**request.environ, "PATH_INFO": "/dashboard/"}
        response = Response.from_app(server_for(request.script_root), environ, buffered=True)
        response.headers.update(OWN_HOST_ONLY)
        return response

    return routes
