"""The dashboard without a browser: its callbacks, asked over HTTP as the browser asks them."""

import json

from plotly.io.json import to_json_plotly

from great_ai.server.http.flask_app import create_flask_app
from great_ai.server.http.routes import ROUTES


def as_data(node):
    return json.loads(to_json_plotly(node))


def components(tree, kind):
    """The properties of each component of a kind, in the page's order."""
    if isinstance(tree, dict) and tree.get("type") == kind and "props" in tree:
        yield tree["props"]
    for child in tree.values() if isinstance(tree, dict) else tree if type(tree) is list else ():
        yield from components(child, kind)


def text_of(tree, between=" "):
    if isinstance(tree, list):
        return between.join(filter(None, (text_of(child, between) for child in tree)))
    if isinstance(tree, dict):
        return text_of(tree.get("props", tree).get("children"), between)
    return "" if tree is None else str(tree)


class Dashboard:
    def __init__(self, function):
        self.server = create_flask_app(ROUTES, function.app._state)

    def page(self, address="", shown=None):
        path, _, query = address.partition("?")
        values = [f"/dashboard/{path}", f"?{query}", None, shown or {}]
        parts = self._call("frame.children", values, "address.pathname")
        self.shown = parts.get("shown", {}).get("data")
        return [parts[name] for name in ("frame", "live") if name in parts]

    def text(self, address=""):
        return text_of(self.page(address))

    def rows(self, query=""):
        grids = list(components(self.page(f"traces?{query}"), "AgGrid"))
        return grids[0]["rowData"] if grids else []

    def give_feedback(self, trace_id, text="", action="save"):
        changed = f"feedback-{action}.n_clicks"
        parts = self._call("feedback-state", [1, 1, 1, text, trace_id], changed)
        return text_of(parts["feedback-state"])

    def answer(self, status, body):
        reply = {"status": status, "body": json.dumps(body)}
        return text_of(self._call("answer.children", [reply], "reply.data")["answer"])

    def _call(self, output, values, changed):
        client, values = self.server.test_client(), iter(values)
        [callback] = [
            each
            for each in client.get("/dashboard/_dash-dependencies").json
            if output in each["output"]
        ]
        outputs = [
            dict(zip(("id", "property"), name.split("."), strict=True))
            for name in callback["output"].strip(".").split("...")
        ]
        request = {
            "output": callback["output"],
            "outputs": outputs if len(outputs) > 1 else outputs[0],
            "inputs": [{**each, "value": next(values)} for each in callback["inputs"]],
            "state": [{**each, "value": next(values)} for each in callback["state"]],
            "changedPropIds": [changed],
        }
        response = client.post("/dashboard/_dash-update-component", json=request)
        assert response.status_code in (200, 204), response.text
        return response.json["response"] if response.data else {}
