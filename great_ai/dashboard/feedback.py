"""The panel in which a trace's feedback is seen, given, corrected and taken back."""

import json
from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from great_ai.dashboard import search
from great_ai.dashboard.answers import Form, answer_in, form_of, read_feedback, tells_its_type
from great_ai.dashboard.drawing import shapes
from great_ai.dashboard.drawing.values import draw
from great_ai.dashboard.parts import Node, box, card, labelled, note, notice
from great_ai.dashboard.visit import Visit
from great_ai.errors import StorageError
from great_ai.monitoring.stored import is_prediction
from great_ai.tracing.documents import Document
from great_ai.values.decoding import decode
from great_ai.values.encoding import Json, encode, is_whole
from great_ai.values.wire import untag

_PROMPTS: dict[Form, str] = {
    "text": "The right answer",
    "number": "The right number",
    "truth": "The right answer: true or false",
    "labels": "The right labels, with commas between, or [] for none",
    "json": "The right answer, as JSON",
    "any": "The right answer, as text or JSON",
}
_LONGEST_DRAFT = 50_000


def panel(visit: Visit, document: Document) -> Node:
    state = html.Div(_state(document), id="feedback-state", className="stack")
    if not _is_open(visit, document):
        why = "Feedback is disabled here." if is_prediction(document) else "Uploaded ground truth."
        return card("Feedback", state, note(why))

    form = form_of(_typical_output(visit, document))
    control: Node = dcc.Input("", id="feedback-text", autoComplete="off")
    if form == "json":
        control = dcc.Textarea(_draft(document), id="feedback-text", spellCheck=False)
    answer = answer_in(document["output"])
    can_confirm = untag(answer) is not None and is_whole(answer)
    save = html.Button("Save", id="feedback-save", type="submit", className="button")
    confirm = html.Button(
        "The output is right",
        id="feedback-confirm",
        className="button primary",
        hidden=not can_confirm,
    )
    remove = html.Button(
        "Remove", id="feedback-remove", className="button", hidden=document["feedback"] is None
    )
    return card(
        "Feedback",
        state,
        box("actions", confirm, remove),
        html.Form(
            [labelled(_PROMPTS[form], control, f"{form}-kind"), save],
            className="correction",
            disable_n_clicks=True,
        ),
        dcc.Store(id="feedback-trace", data=document["trace_id"]),
        key=document["trace_id"],
    )


def register(app: Dash, home: Visit) -> None:
    @app.callback(
        Output("feedback-state", "children"),
        Output("feedback-remove", "hidden"),
        [Input(f"feedback-{action}", "n_clicks") for action in ("confirm", "save", "remove")],
        State("feedback-text", "value"),
        State("feedback-trace", "data"),
        prevent_initial_call=True,
    )
    def give(*values: Any) -> Any:
        *_, text, trace_id = values
        if not ctx.triggered[0]["value"]:
            return no_update
        document = None
        try:
            document = home.trace(trace_id)
            document = _change(home, document, ctx.triggered_id, text or "")
        except (ValueError, StorageError) as error:
            is_hidden = isinstance(error, StorageError) and home.deployment.settings.is_production
            why = "The store is not answering. Try again." if is_hidden else str(error)
            return [document and _state(document), notice("warning", "Not saved", why)], no_update
        is_removed = document["feedback"] is None
        done = html.Div("Removed." if is_removed else "Saved.", className="done", role="status")
        return [_state(document), done], is_removed


def _change(visit: Visit, document: Document | None, action: str | None, text: str) -> Document:
    if document is not None:
        if not _is_open(visit, document):
            raise ValueError("This trace takes no feedback.")
        feedback = None
        if action == "feedback-confirm":
            feedback = decode(answer_in(document["output"]))
        elif action == "feedback-save":
            feedback = read_feedback(text, _typical_output(visit, document))
        if visit.deployment.runtime.set_feedback(document["trace_id"], feedback):
            document["feedback"] = encode(feedback)
            return document
    raise ValueError("The trace has been deleted.")


def _is_open(visit: Visit, document: Document) -> bool:
    routes = visit.deployment.settings.route_config
    return routes.feedback_endpoints_enabled and is_prediction(document)


def _typical_output(visit: Visit, document: Document) -> Json:
    """Where an output does not tell the type of its answer, another call's does."""
    output = document["output"]
    if tells_its_type(output):
        return output
    others = (each["output"] for each in search.recent(visit.about_trace(document)))
    return next(filter(tells_its_type, others), output)


def _state(document: Document) -> Node:
    feedback, output = document["feedback"], document["output"]
    if feedback is None:
        return note("None yet. Feedback is the right answer, and quality is measured against it.")
    if shapes.is_annotated(output):
        marked = {"text": output["text"], "spans": feedback}
        feedback = marked if shapes.is_annotated(marked) else feedback
    return box("given", draw(feedback))


def _draft(document: Document) -> str:
    """The answer so far as JSON to edit, an item a line."""
    known = answer_in(document["output"]) if document["feedback"] is None else document["feedback"]
    if known is None or shapes.description(known):
        return ""
    plain = untag(known)
    text = json.dumps(plain, ensure_ascii=False, indent=2)
    if isinstance(plain, list) and plain:
        text = (
            "[\n  " + ",\n  ".join(json.dumps(item, ensure_ascii=False) for item in plain) + "\n]"
        )
    return text if len(text) <= _LONGEST_DRAFT else ""
