"""What the supervisor gives a worker, and what a worker reports back."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class ServeOptions:
    app: str
    host: str
    port: int
    workers: int
    reloads: bool
    root_path: str
    no_auth: bool
    keep_alive_seconds: int


@dataclass(frozen=True)
class Assignment:
    options: ServeOptions
    agreements: Path
    """A file in which the workers note what "latest" is, so that all serve the same."""
    answers_while_loading: bool
    """Probes want that at first; later it would take requests from workers that are ready."""


@dataclass(frozen=True)
class Ready:
    title: str
    paths: dict[str, str]
    facts: dict[str, str]
    advice: list[str]
    files: list[str]
    timeout_seconds: float


@dataclass(frozen=True)
class Failed:
    message: str
    files: list[str]


class Stuck:
    """Every thread of the function is past the time limit."""
