"""One trace in full."""

from urllib.parse import quote

from dash import html

from great_ai.dashboard import feedback, wording
from great_ai.dashboard.documents import arguments_of, input_of, models_of
from great_ai.dashboard.drawing.values import draw
from great_ai.dashboard.parts import Node, badge, box, card, code, empty, facts, heading, link, note
from great_ai.dashboard.search import LATENCY
from great_ai.dashboard.visit import Visit
from great_ai.monitoring.stored import is_prediction
from great_ai.tracing.documents import Document


def frame(visit: Visit) -> Node:
    document = visit.trace(visit.item)
    if document is None:
        words = f"{visit.deployment.name} has no trace with this id. It may have been deleted."
        return empty(
            "Trace not found", words, link("See all traces", visit.link("traces"), "button")
        )
    trace_id, routes = document["trace_id"], visit.deployment.settings.route_config
    can_rerun = routes.prediction_endpoint_enabled and is_prediction(document)
    actions = box(
        "actions",
        link("Try this input", visit.link("try", like=trace_id), "button") if can_rerun else None,
        html.A("JSON", href=f"{visit.root}/traces/{quote(trace_id, safe='')}", className="button")
        if routes.trace_endpoints_enabled
        else None,
    )
    title = [
        link("Traces", visit.link("traces"), "crumb"),
        " / ",
        wording.moment(document["created"], in_full=True),
    ]
    left = box("sections", _input(visit, document), _logged(document), _details(visit, document))
    right = box("sections", answer(document), feedback.panel(visit, document))
    return [heading(title, html.Code(trace_id), actions), box("columns trace", left, right)]


def answer(document: Document, aside: Node = None) -> Node:
    if document["exception"] is not None:
        return card("Error", code(document["exception"]), aside=aside or badge("Failed", "bad"))
    return card("Output", draw(document["output"]), aside=aside)


def _input(visit: Visit, document: Document) -> Node:
    arguments = arguments_of(document) if is_prediction(document) else input_of(document)
    secrets = sorted(visit.deployment.predictor.secrets)
    return card(
        "Input",
        note("No argument was logged.") if arguments == {} else draw(arguments),
        note(f"Not logged: {', '.join(secrets)}.") if secrets else None,
    )


def _logged(document: Document) -> Node:
    own = {
        f"arg:{name}:{aspect}" for name in arguments_of(document) for aspect in ("value", "length")
    }
    others = {
        wording.logged_name(k): v for k, v in document["logged_values"].items() if k not in own
    }
    return card("Logged values", draw(others)) if others and is_prediction(document) else None


def _details(visit: Visit, document: Document) -> Node:
    tags = [link(tag, visit.link("traces", tag=tag), "badge") for tag in document["tags"]]
    pairs = [
        ("Latency", wording.duration(document[LATENCY])),
        ("Models", ", ".join(models_of(document)) or "None"),
        ("Tags", box("badges", *tags)),
    ]
    return card("Details", facts(pairs))
