"""Libraries that only an extra installs."""

from importlib import import_module
from typing import Any


def import_from_text_extra(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, from the `text` extra. Run: pip install 'great-ai[text]'",
            name=error.name,
        ) from error
