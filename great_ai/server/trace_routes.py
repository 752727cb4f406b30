"""The routes for traces and their feedback."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, TypeVar

from flask import Blueprint, Response, abort, request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from great_ai.errors import Problem
from great_ai.prediction.conversion import problems_of
from great_ai.prediction.deployment import Deployment
from great_ai.server.bodies import parse_object
from great_ai.server.replies import HttpError, json_response, unprocessable
from great_ai.tracing.documents import Document, to_response
from great_ai.tracing.query import Filter, Query, SortBy
from great_ai.values.wire import untag

M = TypeVar("M", bound=BaseModel)
_MOST_CONDITIONS = 100


class TraceQuery(BaseModel):
    """Which traces to list. Every condition must hold."""

    filter: list[Filter] = Field([], max_length=_MOST_CONDITIONS)
    sort: list[SortBy] = Field([], max_length=_MOST_CONDITIONS)
    conjunctive_tags: list[str] = Field([], max_length=_MOST_CONDITIONS)
    since: datetime | None = None
    until: datetime | None = None
    has_feedback: bool | None = None


class _Page(BaseModel):
    skip: int = Field(0, ge=0)
    take: int | None = Field(None, ge=0)


DEFAULT_TAKE = 100


def traces(deployment: Deployment) -> Blueprint:
    routes = Blueprint("traces", __name__)

    @routes.post("/traces")
    def list_traces() -> ResponseReturnValue:
        limits = deployment.settings.limits
        page = _validated(_Page, request.args.to_dict(), "query")
        take = min(DEFAULT_TAKE, limits.max_take) if page.take is None else page.take
        if take > limits.max_take:
            message = f"At most {limits.max_take} traces can be taken at once."
            raise unprocessable(
                [Problem(loc=["take"], msg=message, type="less_than_equal")], "query"
            )
        body = _validated(TraceQuery, parse_object(request.get_data(), limits.max_json_depth))
        documents, total = deployment.settings.traces.page(
            Query.of(
                filters=body.filter,
                tags=body.conjunctive_tags,
                since=body.since,
                until=body.until,
                has_feedback=body.has_feedback,
                sort=body.sort,
                skip=page.skip,
                take=take,
            )
        )
        headers = {"X-Total-Count": str(total)}
        return Response(_json_list(documents), headers=headers, mimetype="application/json")

    @routes.get("/traces/<trace_id>")
    def get_trace(trace_id: str) -> ResponseReturnValue:
        return json_response(to_response(deployment.trace(trace_id) or abort(404)))

    @routes.delete("/traces/<trace_id>")
    def delete_trace(trace_id: str) -> ResponseReturnValue:
        deployment.settings.recorder.forget([trace_id])
        return _empty(204)

    return routes


def feedback(deployment: Deployment) -> Blueprint:
    routes = Blueprint("feedback", __name__, url_prefix="/traces/<trace_id>/feedback")

    @routes.put("")
    def give(trace_id: str) -> ResponseReturnValue:
        body = parse_object(request.get_data(), deployment.settings.limits.max_json_depth)
        if body and "feedback" not in body:  # a misspelt key would silently clear the feedback
            raise unprocessable([Problem(loc=["feedback"], msg="Field required", type="missing")])
        try:
            exists = deployment.set_feedback(trace_id, body.get("feedback"))
        except ValueError as error:
            raise HttpError(413, str(error)) from None
        return _empty(202) if exists else abort(404)

    @routes.get("")
    def read(trace_id: str) -> ResponseReturnValue:
        document = deployment.trace(trace_id) or abort(404)
        return json_response(untag(document["feedback"]))

    @routes.delete("")
    def take_back(trace_id: str) -> ResponseReturnValue:
        return _empty(204) if deployment.set_feedback(trace_id, None) else abort(404)

    return routes


def _empty(status: int) -> Response:
    response = Response(status=status)
    del response.headers["Content-Type"]
    return response


def _validated(model: type[M], data: Any, place: str = "body") -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise unprocessable(problems_of(error), place) from None


def _json_list(documents: list[Document]) -> Iterator[bytes]:
    """In pieces, so that a page of large traces is not held in memory twice more."""
    piece = bytearray(b"[")
    for position, document in enumerate(documents):
        piece += b"," * (position > 0) + to_json(to_response(document))
        if len(piece) > 2**16:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]")
