"""Parallel maps, text tools and small helpers, usable without the rest of GreatAI."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .config_file import ConfigFile, ParseError
    from .console import get_logger
    from .parallel.failures import WorkerException
    from .parallel.maps import parallel_map, simple_parallel_map, threaded_parallel_map

__all__ = [
    "ConfigFile",
    "ParseError",
    "WorkerException",
    "get_logger",
    "parallel_map",
    "simple_parallel_map",
    "threaded_parallel_map",
]

# Names load on first use, because every worker process imports this package as it starts.
_MODULES = {
    "config_file": ("ConfigFile", "ParseError"),
    "console": ("get_logger",),
    "parallel.failures": ("WorkerException",),
    "parallel.maps": ("parallel_map", "simple_parallel_map", "threaded_parallel_map"),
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
