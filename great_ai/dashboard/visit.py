"""What a page is drawn from. All of a page's state is in its address, so any worker can draw it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any, Self
from urllib.parse import parse_qsl, quote, unquote, urlencode

from great_ai.monitoring.monitor import Monitor
from great_ai.monitoring.stored import belongs_to
from great_ai.prediction.deployment import Deployment
from great_ai.tracing.documents import Document

Schema = dict[str, Any]

PERIODS = {
    "1h": ("Last hour", timedelta(hours=1)),
    "24h": ("Last 24 hours", timedelta(days=1)),
    "7d": ("Last 7 days", timedelta(days=7)),
    "30d": ("Last 30 days", timedelta(days=30)),
    "all": ("All time", None),
}


@dataclass(frozen=True)
class Visit:
    deployment: Deployment
    monitor: Monitor
    schemas: Callable[[], tuple[Schema, Schema, dict[str, Schema]]]
    """The JSON Schemas of the arguments and the output, and the definitions that they use."""
    root: str
    """The prefix that the whole service is under."""
    page: str = ""
    item: str = ""
    """What follows the page in the path: a trace's id."""
    options: Mapping[str, str] = field(default_factory=dict)

    def at(self, pathname: str | None, search: str | None) -> Self:
        path = unquote(pathname or "").removeprefix(f"{self.root}/dashboard")
        page, _, item = path.strip("/").partition("/")
        options = dict(parse_qsl((search or "").removeprefix("?")))
        return replace(self, page=page, item=item, options=options)

    def link(self, page: str, item: str = "", /, **options: object) -> str:
        path = f"{page}/{quote(item, safe='')}" if item else page
        query = urlencode({name: value for name, value in options.items() if value})
        return f"{self.root}/dashboard/{path}{'?' if query else ''}{query}"

    def changed(self, **options: object) -> str:
        """This address with some options changed. `None` takes one away."""
        return self.link(self.page, self.item, **{**self.options, **options})

    def choice(self, name: str, choices: Mapping[str, object], default: str | None = None) -> str:
        """An option's value if it is among the choices, else the default or the first."""
        given = self.options.get(name, "")
        return given if given in choices else default or next(iter(choices), "")

    def period(self, default: str) -> tuple[str, timedelta | None]:
        chosen = self.choice("period", PERIODS, default)
        return chosen, PERIODS[chosen][1]

    def trace(self, trace_id: str) -> Document | None:
        """A trace, unless it belongs to another function in the same store."""
        document = self.deployment.trace(trace_id)
        return document if document and belongs_to(document, self.deployment.name) else None
