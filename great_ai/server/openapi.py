"""The OpenAPI document of a service."""

from typing import Any

from great_ai.prediction.deployment import Deployment
from great_ai.server.schemas import REFERENCE, Schema, as_form, schemas_of
from great_ai.server.trace_routes import DEFAULT_TAKE

_TEXT: Schema = {"type": "string"}
_WHOLE: Schema = {"type": "integer"}
_FLAG: Schema = {"type": "boolean"}
_SCORE: Schema = {"type": ["number", "null"]}
_ERRORS = {
    401: "No valid key was sent.",
    403: "The key, origin or host is not allowed here.",
    404: "There is no such trace.",
    413: "The request is too large.",
    422: "The request is not valid.",
    500: "The function raised an exception.",
    503: "Not possible now; see `Retry-After`.",
    504: "The prediction took too long.",
}


def describe(deployment: Deployment, prefix: str) -> Schema:
    predictor, settings = deployment.predictor, deployment.settings
    arguments, output, definitions = schemas_of(predictor.signature, predictor.secrets)
    routes = settings.route_config
    groups = [
        (routes.prediction_endpoint_enabled, _prediction(deployment, arguments)),
        (routes.feedback_endpoints_enabled, _feedback()),
        (routes.trace_endpoints_enabled, _traces(settings.limits.max_take)),
        (routes.trace_endpoints_enabled, _monitoring()),
        (routes.meta_endpoints_enabled, _meta()),
    ]
    problem = _object(loc=_list({"type": ["string", "integer"]}), msg=_TEXT, type=_TEXT)
    error = _object(detail={"anyOf": [_TEXT, _list(problem)]})
    error["properties"]["trace_id"] = _TEXT
    ours = {"PredictionTrace": _trace(output), "StoredTrace": _trace({}), "ErrorReply": error}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": deployment.name,
            "version": deployment.version,
            "description": predictor.documentation,
        },
        "servers": [{"url": prefix or "/"}],
        "security": [{}, {"key": []}],
        "paths": {path: item for is_on, group in groups if is_on for path, item in group.items()},
        "components": {
            "schemas": definitions | ours,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _prediction(deployment: Deployment, arguments: Schema) -> Schema:
    answers = {200: _reference("PredictionTrace")}
    predict = _operation("Predictions", "Predict", answers, 413, 422, 500, 503, 504, body=arguments)
    predict["description"] = deployment.predictor.documentation
    if form := as_form(arguments):  # first, so that Swagger UI opens with the upload field
        body = predict["requestBody"]
        body["content"] = {"multipart/form-data": {"schema": form}, **body["content"]}
    return {"/predict": {"post": predict}}


def _feedback() -> Schema:
    body = {
        "type": "object",
        "properties": {"feedback": {}},
        "examples": [{"feedback": "right answer"}],
    }
    return {
        "/traces/{trace_id}/feedback": {
            "parameters": [_trace_id()],
            "put": _operation(
                "Feedback", "Give feedback", {202: None}, 404, 413, 422, 503, body=body
            ),
            "get": _operation("Feedback", "Read feedback", {200: {}}, 404, 503),
            "delete": _operation("Feedback", "Delete feedback", {204: None}, 404, 503),
        }
    }


def _traces(max_take: int) -> Schema:
    page, query = _list(_reference("StoredTrace")), _reference("TraceQuery")
    listing = _operation("Traces", "List traces", {200: page}, 413, 422, 503, body=query)
    listing["requestBody"]["content"]["application/json"]["example"] = {
        "sort": [{"column_id": "created", "direction": "desc"}]
    }
    take = {**_WHOLE, "minimum": 0, "maximum": max_take, "default": min(DEFAULT_TAKE, max_take)}
    listing["parameters"] = [
        {"name": "skip", "in": "query", "schema": {**_WHOLE, "minimum": 0, "default": 0}},
        {"name": "take", "in": "query", "schema": take},
    ]
    listing["responses"]["200"]["headers"] = {"X-Total-Count": {"schema": _WHOLE}}
    return {
        "/traces": {"post": listing},
        "/traces/{trace_id}": {
            "parameters": [_trace_id()],
            "get": _operation("Traces", "Read a trace", {200: _reference("StoredTrace")}, 404, 503),
            "delete": _operation("Traces", "Delete a trace", {204: None}, 404, 503),
        },
    }


def _monitoring() -> Schema:
    score = {"samples": _WHOLE, "metrics": _mapping(_SCORE)}
    quality = _object(**score, by_version=_mapping(_object(**score)))
    feature = _object(status={"enum": ["ok", "drift", "not_enough_data"]}, score=_SCORE)
    drift = _object(features=_mapping(feature))
    return {
        "/quality": {"get": _operation("Monitoring", "Score the feedback", {200: quality}, 503)},
        "/drift": {"get": _operation("Monitoring", "Look for drift", {200: drift}, 503)},
    }


def _meta() -> Schema:
    cache = _object(hits=_WHOLE, misses=_WHOLE, size=_WHOLE, max_size=_WHOLE)
    health = _object(is_healthy=_FLAG, cache_statistics=cache, storage={"enum": ["ok", "degraded"]})
    version = _object(
        name=_TEXT, version=_TEXT, documentation=_TEXT, configuration={"type": "object"}
    )
    metrics = _operation("Service", "Scrape Prometheus metrics", {200: None})
    metrics["responses"]["200"]["content"] = {"text/plain": {"schema": _TEXT}}
    return {
        "/health": {"get": _operation("Service", "Check health", {200: health})},
        "/ready": {
            "get": _operation("Service", "Check readiness", {200: _object(is_ready=_FLAG)}, 503)
        },
        "/version": {"get": _operation("Service", "Read the version", {200: version}, 503)},
        "/metrics": {"get": metrics},
    }


def _trace(output: Schema) -> Schema:
    return _object(
        trace_id=_TEXT,
        created={**_TEXT, "description": "ISO 8601, in UTC, without an offset."},
        original_execution_time_ms={"type": "number"},
        logged_values={"type": "object"},
        models=_list(_object(key=_TEXT, version=_WHOLE)),
        exception={"type": ["string", "null"]},
        output=output,
        feedback={},
        tags=_list(_TEXT),
    )


def _operation(
    tag: str, summary: str, answers: dict[int, Any], *errors: int, body: Schema | None = None
) -> Schema:
    responses = {str(status): _response("Done.", schema) for status, schema in answers.items()}
    for status in sorted((401, 403, *errors)):
        responses[str(status)] = _response(_ERRORS[status], _reference("ErrorReply"))
    operation: Schema = {
        "tags": [tag],
        "summary": summary,
        "operationId": summary.lower().replace(" ", "_"),
        "responses": responses,
    }
    if body is not None:
        operation["requestBody"] = {
            "required": True,
            "content": {"application/json": {"schema": body}},
        }
    return operation


def _response(description: str, schema: Schema | None) -> Schema:
    content = {} if schema is None else {"content": {"application/json": {"schema": schema}}}
    return {"description": description, **content}


def _trace_id() -> Schema:
    return {"name": "trace_id", "in": "path", "required": True, "schema": {**_TEXT, "minLength": 1}}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _mapping(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _reference(name: str) -> Schema:
    return {"$ref": REFERENCE + name}
