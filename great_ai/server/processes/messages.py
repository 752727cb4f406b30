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
    logs_access: bool


@dataclass(frozen=True)
class Assignment:
    options: ServeOptions
    agreements: Path
    """A file in which the workers note what "latest" is, so that all serve the same."""
    answers_while_loading: bool
    """The first workers answer probes while they load. A later one would take requests from
    workers that are ready."""


@dataclass(frozen=True)
class Ready:
    title: str
    paths: list[tuple[str, str]]
    """Each with its label."""
    facts: dict[str, str]
    advice: list[str]
    files: list[str]
    timeout_seconds: float


@dataclass(frozen=True)
class Failed:
    message: str
    files: list[str]


class Stuck:
    """Every thread of a function is past the time limit."""
