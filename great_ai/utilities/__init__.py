"""Parallel maps, text tools and small helpers, usable without the rest of GreatAI."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .config_file import ConfigFile, ParseError
    from .console import get_logger

__all__ = ["ConfigFile", "ParseError", "get_logger"]

# Names load on first use, because every worker process imports this package as it starts.
_MODULES = {
    "config_file": ("ConfigFile", "ParseError"),
    "console": ("get_logger",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
