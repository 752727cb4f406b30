"""The versions of each model that the function uses, with their aliases and live scores."""

import shlex

from great_ai.dashboard import scores, wording
from great_ai.dashboard.parts import (
    Node,
    badge,
    box,
    card,
    code,
    empty,
    heading,
    note,
    notice,
    table,
)
from great_ai.dashboard.quality import waiting
from great_ai.dashboard.visit import Visit
from great_ai.errors import StorageError
from great_ai.models.requests import ModelRequest
from great_ai.monitoring.quality.results import Quality

_NEWEST = 20


def frame(visit: Visit) -> Node:
    return heading("Models", "Each version, where its aliases point, and how it has scored live.")


def live(visit: Visit) -> Node:
    requests = visit.deployment.model_requests(visit.function)
    if not requests:
        return empty(
            "This function uses no stored model",
            "Save one and inject it, and every trace names the version that answered.",
            code(
                'save_model(model, "my-model")\n\n'
                '@GreatAI.create\n@use_model("my-model")\n'
                "def predict(text: str, model): ..."
            ),
        )
    quality, delay = waiting.latest(visit, None, visit.monitor.quality)
    problems = [
        notice("bad", "A model may be out of date", each)
        for each in visit.deployment.runtime.models.complaints
    ]
    keys = dict.fromkeys(request.key for request in requests)
    cards = [_model(visit, key, [r for r in requests if r.key == key], quality) for key in keys]
    return box("sections", *problems, delay, *cards)


def _model(visit: Visit, key: str, requests: list[ModelRequest], quality: Quality | None) -> Node:
    deployment = visit.deployment
    try:
        ledger = deployment.stores.repository.ledger(key)
    except StorageError:
        return card(key, note("The model store does not answer, so its versions cannot be listed."))
    loaded = deployment.runtime.context.models
    if not ledger.available:
        return card(
            key,
            notice("bad", "No version is stored", f'Store one with save_model(model, "{key}").'),
        )
    serving = {loaded.version_of(request) for request in requests if loaded.has_loaded(request)}
    aliased = {alias.version for alias in ledger.aliases.values()}
    versions = sorted({*ledger.available[-_NEWEST:], *aliased, *serving}, reverse=True)

    rows: list[list[Node]] = []
    for version in versions:
        marks = [
            badge(name, "info")
            for name, alias in sorted(ledger.aliases.items())
            if alias.version == version
        ]
        marks += [badge("latest")] if version == ledger.available[-1] else []
        marks += [] if version in ledger.available else [badge("deleted", "bad")]
        status = box("badges", badge("serving", "good") if version in serving else None, *marks)
        for position, cells in enumerate(_scores(quality, key, version)):
            rows.append([None, None, *cells] if position else [f"v{version}", status, *cells])

    metrics = {} if quality is None else quality.metrics
    older = len({*ledger.available} - {*versions})
    asked = ", ".join(dict.fromkeys(str(request.version) for request in requests))
    return card(
        key,
        table(["Version", "Status", *map(scores.title, metrics), "Samples"], rows),
        note(f"Not shown: {wording.counted(older, 'older version')}.") if older else None,
        *_advice(key, requests, ledger.available[-1]),
        aside=note(f"The function asks for “{asked}”"),
    )


def _scores(quality: Quality | None, key: str, version: int) -> list[list[Node]]:
    """A row for each combination of models that the version has been scored in."""
    if quality is None:
        return [["\N{HORIZONTAL ELLIPSIS}"]]
    rows = []
    for score in quality.by_version.values():
        if (key, version) in score.models:
            others = ", ".join(f"{name}:{v}" for name, v in score.models if name != key)
            samples = f"{score.samples:,} with {others}" if others else f"{score.samples:,}"
            rows.append([*(scores.spelled(score, metric) for metric in quality.metrics), samples])
    return rows or [[*(wording.MISSING for _ in quality.metrics), "0"]]


def _advice(key: str, requests: list[ModelRequest], newest: int) -> list[Node]:
    alias = next((request.version for request in requests if request.follows_alias), None)
    if alias is None:
        return [
            note("To change versions without a restart, promote one:"),
            code(f"great-ai models promote {shlex.quote(key)} {newest}"),
            note("Then have the function ask for the alias:"),
            code(f'@use_model("{key}", version="production")'),
        ]
    flag = "" if alias == "production" else f" --alias {alias}"
    name = shlex.quote(key)
    commands = (
        f"great-ai models promote {name} VERSION{flag}\ngreat-ai models rollback {name}{flag}"
    )
    return [
        note("This service follows the alias while it runs. To move it, or move it back:"),
        code(commands),
    ]
