"""A form made from the JSON Schema of a function's arguments."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from dash import dcc, html

from great_ai.dashboard.parts import Node, box, note, select
from great_ai.dashboard.visit import Schema
from great_ai.values.encoding import Json

Kind = Literal["text", "number", "choice", "file", "files", "json", "any"]
"""How assets/try_it.js turns what a field holds into an argument."""

_HINTS: dict[Kind, str] = {
    "text": "text",
    "number": "number",
    "choice": "",
    "file": "file",
    "files": "files",
    "json": "JSON",
    "any": "text or JSON",
}
_EXAMPLES = {"string": "", "integer": 0, "number": 0.0, "boolean": False, "object": {}}
_SPELLINGS = {"date": "2030-12-31", "date-time": "2030-12-31T23:59:00", "time": "23:59:00"}
_MOST_CHOICES = 1000
_DEEPEST_EXAMPLE = 4


class Form:
    def __init__(self, arguments: Schema, definitions: Mapping[str, Schema]) -> None:
        self._arguments, self._definitions = arguments, definitions

    def fields(self, given: Mapping[str, Json], secrets: set[str]) -> list[Node]:
        """A field for each parameter, holding its value in `given`, or else its default."""
        return [
            self._field(name, schema, given, name in secrets)
            for name, schema in self._arguments["properties"].items()
        ]

    def _field(
        self, name: str, declared: Schema, given: Mapping[str, Json], is_secret: bool
    ) -> Node:
        schema, is_required = self._resolved(declared), name in self._arguments.get("required", ())
        kind, value = self._kind(schema), given.get(name, declared.get("default"))
        if kind == "json" and value is None and is_required:
            value = self._example(schema, _DEEPEST_EXAMPLE)
        if kind in ("file", "files"):
            control = _upload(name, kind)
        elif kind == "choice":
            choices = {json.dumps(each): _written("text", each) for each in _choices(schema)}
            blank = {} if is_required or value is not None else {"": "Not given"}
            control = select(name, blank | choices, json.dumps(value))
        elif is_secret or kind == "number" or "format" in schema:
            control = dcc.Input(
                _written(kind, value),
                type="password" if is_secret else "text",
                name=name,
                placeholder=_SPELLINGS.get(schema.get("format", "")),
                autoComplete="off",
            )
        else:
            control = html.Textarea(
                _written(kind, value), name=name, rows=2, spellCheck="false", disable_n_clicks=True
            )
        hint = (
            "whole number" if schema.get("type") == "integer" and kind == "number" else _HINTS[kind]
        )
        hints = filter(None, [schema.get("format", hint), None if is_required else "optional"])
        caption = [html.Strong(name), note(", ".join(hints))]
        description = declared.get("description") or schema.get("description")
        data: dict[str, Any] = {
            "data-name": name,
            "data-kind": kind,
            "data-required": str(is_required),
        }
        wrapper = html.Div if kind in ("file", "files") else html.Label
        children = [box("caption", *caption), control, description and note(description)]
        return wrapper(
            children, className=f"field argument {kind}-kind", disable_n_clicks=True, **data
        )

    def _resolved(self, schema: Schema) -> Schema:
        """The schema behind a reference, and without the `None` of an optional value."""
        others = [each for each in schema.get("anyOf", []) if each.get("type") != "null"]
        schema = others[0] if len(others) == 1 else schema
        return self._definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema

    def _kind(self, schema: Schema) -> Kind:
        if _is_file(schema):
            return "file"
        if _is_file(schema.get("items")):
            return "files"
        if 0 < len(_choices(schema)) <= _MOST_CHOICES:
            return "choice"
        match schema.get("type"):
            case "string":
                return "text"
            case "integer" | "number" | ["number", "null"]:
                return "number"
            case "array" | "object" | ["array", "object"]:
                return "json"
        return "any"

    def _example(self, schema: Schema, depth: int) -> Json:
        """The outline of a value, for somebody to fill in."""
        if "default" in schema:
            return schema["default"]
        schema = self._resolved(schema)
        if examples := schema.get("examples") or schema.get("enum"):
            return examples[0]
        if depth and "properties" in schema:
            return {k: self._example(each, depth - 1) for k, each in schema["properties"].items()}
        if schema.get("type") == "array":
            items = schema.get("prefixItems") or filter(None, [schema.get("items")])
            return [self._example(each, depth - 1) for each in items] if depth else []
        return _SPELLINGS.get(schema.get("format", "")) or _EXAMPLES.get(str(schema.get("type")))


def _is_file(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("contentEncoding") == "base64"


def _choices(schema: Schema) -> list[Json]:
    if "const" in schema:
        return [schema["const"]]
    return [True, False] if schema.get("type") == "boolean" else list(schema.get("enum", []))


def _written(kind: Kind, value: Json) -> str:
    if value is None:
        return ""
    if isinstance(value, str) and (kind == "text" or not _is_json(value)):
        return value
    compact = json.dumps(value, ensure_ascii=False)
    is_worth_lines = isinstance(value, dict) and len(compact) < 2000
    return json.dumps(value, ensure_ascii=False, indent=2) if is_worth_lines else compact


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _upload(name: str, kind: Kind) -> Node:
    # Dash has no plain file input, and its Upload would turn each file into base64.
    words = (
        "Choose files, or drop them here" if kind == "files" else "Choose a file, or drop it here"
    )
    label: dict[str, Any] = {"aria-label": f"{name}: {words}"}
    return html.Button(words, type="button", className="upload", disable_n_clicks=True, **label)
