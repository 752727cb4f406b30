"""JSON Schemas of a function's arguments and output, as they travel over HTTP."""

from collections.abc import Collection
from typing import Annotated, Any, NotRequired, get_args

from pydantic import InstanceOf, TypeAdapter, WithJsonSchema
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from great_ai.prediction.annotations import record_adapter, usable
from great_ai.prediction.signature import Signature
from great_ai.server.trace_routes import TraceQuery
from great_ai.values.encoding import encode, is_whole
from great_ai.values.kinds import Kind, kind_of
from great_ai.values.wire import untag

Schema = dict[str, Any]
REFERENCE = "#/components/schemas/"

_BASE64: Schema = {"type": "string", "contentEncoding": "base64"}
_UPLOAD: Schema = {"type": "string", "format": "binary"}
_BY_KIND: dict[Kind, Schema] = {
    Kind.ARRAY: {
        "type": "array",
        "items": {},
        "description": "An array as nested lists.",
        "examples": [[0.0, 1.0]],
    },
    Kind.FRAME: {
        "type": "array",
        "items": {"type": "object"},
        "description": "A table as records.",
    },
    Kind.SERIES: {"type": ["array", "object"], "items": {}, "description": "A series of values."},
    Kind.IMAGE: {**_BASE64, "description": "An image file."},
}


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def is_instance_schema(self, schema: Any) -> JsonSchemaValue:
        return dict(_BY_KIND.get(kind_of(schema["cls"]), {}))

    def bytes_schema(self, schema: Any) -> JsonSchemaValue:
        return dict(_BASE64)

    def float_schema(self, schema: Any) -> JsonSchemaValue:
        number = super().float_schema(schema)
        # NaN and the infinities leave as null.
        return {**number, "type": ["number", "null"]} if self.mode == "serialization" else number

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}


def schemas_of(
    signature: Signature, secrets: Collection[str]
) -> tuple[Schema, Schema, dict[str, Schema]]:
    """The schemas of the arguments and of the output, and the definitions that they refer to."""
    hints = {name: usable(hint, _described) for name, hint in signature.annotations.items()}
    fields = {
        name: hint if signature.required[name] else NotRequired[hint]
        for name, hint in hints.items()
    }
    output = {"output": usable(signature.output_annotation, _described)}
    roots, shared = TypeAdapter.json_schemas(
        [
            ("arguments", "validation", record_adapter("PredictionArguments", fields)),
            ("output", "serialization", record_adapter("PredictionOutput", output)),
            ("query", "validation", TypeAdapter(TraceQuery)),
        ],
        ref_template=REFERENCE + "{model}",
        schema_generator=_Generator,
    )
    definitions: dict[str, Schema] = shared["$defs"]

    def take(root: Schema) -> Schema:
        return definitions.pop(root["$ref"].removeprefix(REFERENCE))

    arguments = take(roots["arguments", "validation"])
    for name, schema in arguments["properties"].items():
        is_shown = name in signature.defaults and name not in secrets
        if is_shown and is_whole(default := encode(signature.defaults[name])):
            schema["default"] = untag(default)
    return arguments, take(roots["output", "serialization"])["properties"]["output"], definitions


def as_form(arguments: Schema) -> Schema | None:
    """The arguments as a multipart form, if any of them is a file."""
    fields = {name: _as_upload(schema) for name, schema in arguments["properties"].items()}
    if not any(fields.values()):
        return None
    return {
        **arguments,
        "properties": {n: f or arguments["properties"][n] for n, f in fields.items()},
    }


def _as_upload(schema: Schema) -> Schema | None:
    if schema.get("contentEncoding") == "base64":
        return _UPLOAD
    if schema.get("items") and _as_upload(schema["items"]) == _UPLOAD:
        return {"type": "array", "items": _UPLOAD}
    return next(filter(None, map(_as_upload, schema.get("anyOf", []))), None)


def _described(annotation: Any, cls: type) -> Any:
    if kind_of(cls) is Kind.NUMPY_SCALAR:
        name = {"bool": "boolean", "str_": "string"}.get(cls.__name__, "number")
        return Annotated[Any, WithJsonSchema({"type": [name, "null"]})]
    return InstanceOf[cls] if kind_of(cls) in _BY_KIND and get_args(annotation) else None  # type: ignore[misc, valid-type]
