"""The annotation page: one sentence, two buttons."""

import random
from pathlib import Path
from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html

from ..files import InputError
from .corpus import Answer, Answers, read_corpus


def create_page(corpus: Path, annotator: str) -> Dash:
    """Build the page. All its state is the annotator's file, so it resumes wherever that ends."""
    answers = Answers.of(annotator, corpus)
    pooled = {
        (paper.id, sentence.text): " \u203a ".join(filter(None, (paper.title, sentence.section)))
        for paper in read_corpus(corpus)
        for sentence in paper.sentences
        if sentence.pooled
    }
    if not pooled:
        raise InputError(f"{corpus} has no pooled sentences. Pool with more --function options.")
    # One order for everybody, so those who stop early overlap, and have seen many papers.
    queue = random.Random(0).sample(sorted(pooled), len(pooled))

    page = Dash(__name__, title="Annotate", assets_folder=str(Path(__file__).with_name("assets")))
    page.server.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
    page.layout = html.Main(
        [
            html.P(id="progress"),
            html.Div([html.P(id="source"), html.P(id="sentence")], className="card"),
            html.Button(["Not interesting ", html.Kbd("N"), html.Kbd("\u2190")], id="no"),
            html.Button(["Interesting ", html.Kbd("Y"), html.Kbd("\u2192")], id="yes"),
            dcc.Store(id="shown"),
        ]
    )

    @page.callback(
        Output("progress", "children"),
        Output("source", "children"),
        Output("sentence", "children"),
        Output("shown", "data"),
        Output("no", "disabled"),
        Output("yes", "disabled"),
        Input("no", "n_clicks"),
        Input("yes", "n_clicks"),
        State("shown", "data"),
    )
    def save_and_advance(_no: int, _yes: int, shown: list[str] | None) -> tuple[Any, ...]:
        if ctx.triggered_id and shown and (shown[0], shown[1]) in pooled:
            answers.add(Answer(paper=shown[0], text=shown[1], label=ctx.triggered_id == "yes"))
        answered = answers.read()
        waiting = [key for key in queue if key not in answered]
        progress = f"{annotator}: {len(queue) - len(waiting)} of {len(queue)} answered"
        if not waiting:
            return progress, "", "That was the last sentence. Thank you.", None, True, True
        return progress, pooled[waiting[0]], waiting[0][1], waiting[0], False, False

    return page
