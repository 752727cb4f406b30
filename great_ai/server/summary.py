"""What `serve` says about a service once it is ready."""

from great_ai.prediction.deployment import Deployment
from great_ai.server.access import Access
from great_ai.server.app_file import users_files
from great_ai.server.protocol import Ready


def summarise(deployment: Deployment, access: Access) -> Ready:
    configured = deployment.settings
    routes, driver = configured.route_config, configured.driver
    paths = {
        "Predict": routes.prediction_endpoint_enabled and "/predict",
        "Docs": routes.docs_endpoints_enabled and "/docs",
        "Dashboard": routes.dashboard_enabled and "/dashboard",
    }
    files = configured.large_file_choice.backend.__name__
    advice = {
        f"{type(driver).__name__} is not made for a service's load. "
        "See `great-ai migrate`.": not driver.is_production_ready,
        "Traces, monitoring and the dashboard are closed until GREAT_AI_ADMIN_KEY is set.": (
            access.has_key and not access.admin_key
        ),
        "Tracebacks are logged in production, and may quote users' data.": (
            configured.is_production and configured.should_log_exception_stack
        ),
    }
    return Ready(
        title=f"{deployment.name} {deployment.version} ({configured.environment})",
        paths={label: path for label, path in paths.items() if path},
        facts={
            "Traces": f"{type(driver).__name__}, {configured.traces.location}",
            "Models": f"{files}, {configured.repository.location}",
        },
        advice=[text for text, applies in advice.items() if applies and configured.shows_advice],
        files=users_files(),
        timeout_seconds=configured.limits.timeout_seconds,
    )
