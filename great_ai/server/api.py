"""The Flask app: every route but predictions and probes."""

import logging
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask, Response, abort, request
from werkzeug.exceptions import HTTPException

from great_ai.errors import StorageError
from great_ai.monitoring.monitor import Monitor
from great_ai.prediction.deployment import Deployment
from great_ai.server import dashboard_routes, docs_routes, monitoring_routes, trace_routes
from great_ai.server.metrics import CONTENT_TYPE, Metrics
from great_ai.server.replies import RETRY_SOON, HttpError, json_response

logger = logging.getLogger("great_ai")


def create_api(
    deployment: Deployment, metrics: Metrics, refresh_gauges: Callable[[], None]
) -> Flask:
    api = Flask(__name__, static_folder=None)
    api.url_map.strict_slashes = api.url_map.merge_slashes = False
    api.config["PROVIDE_AUTOMATIC_OPTIONS"] = False

    monitor, flags = Monitor(deployment), {}
    for flag, blueprint in [
        ("meta_endpoints_enabled", _meta(deployment, metrics, refresh_gauges)),
        ("trace_endpoints_enabled", trace_routes.traces(deployment)),
        ("trace_endpoints_enabled", monitoring_routes.monitoring(monitor, metrics)),
        ("dashboard_enabled", dashboard_routes.dashboard(deployment, monitor)),
        ("feedback_endpoints_enabled", trace_routes.feedback(deployment)),
        ("docs_endpoints_enabled", docs_routes.docs(deployment)),
    ]:
        api.register_blueprint(blueprint)
        flags[blueprint.name] = flag

    @api.before_request
    def hide_disabled_routes() -> None:
        if request.blueprint and not getattr(
            deployment.settings.route_config, flags[request.blueprint]
        ):
            abort(404)

    @api.after_request
    def protect(response: Response) -> Response:
        response.headers.update(
            {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "SAMEORIGIN"}
        )
        return response

    @api.errorhandler(Exception)
    def explain(error: Exception) -> Response:
        status, body, headers = _as_http_error(error, deployment).reply
        named = [(name.decode(), value.decode()) for name, value in headers]
        return Response(body, status, named, mimetype="application/json")

    return api


def _meta(
    deployment: Deployment, metrics: Metrics, refresh_gauges: Callable[[], None]
) -> Blueprint:
    routes = Blueprint("meta", __name__)

    @routes.get("/version")
    def version() -> Any:
        about = {
            "name": deployment.name,
            "version": deployment.version,
            "documentation": deployment.predictor.documentation,
            "configuration": deployment.settings.describe(),
        }
        return json_response(about)

    @routes.get("/metrics")
    def scrape() -> Response:
        refresh_gauges()
        return Response(metrics.render(), content_type=CONTENT_TYPE)

    return routes


def _as_http_error(error: Exception, deployment: Deployment) -> HttpError:
    if isinstance(error, HttpError):
        return error
    if isinstance(error, HTTPException):
        allowed = ", ".join(sorted(getattr(error, "valid_methods", None) or ()))
        return HttpError(
            error.code or 500, headers=[(b"allow", allowed.encode())] if allowed else []
        )
    is_production = deployment.settings.is_production
    if isinstance(error, StorageError | FileNotFoundError):
        logger.warning("%s", error)
        detail = "The store is not available. Try again." if is_production else str(error)
        return HttpError(503, detail, RETRY_SOON)
    logger.error(
        "%s failed: %s", request.endpoint, type(error).__name__, exc_info=not is_production
    )
    return HttpError(500, f"The request raised {type(error).__name__}")
