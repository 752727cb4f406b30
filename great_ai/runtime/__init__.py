"""What a process's wrapped functions share: settings, stores, models, metrics and upkeep."""

from great_ai.runtime.default import configure, current
from great_ai.runtime.runtime import Runtime

__all__ = ["Runtime", "configure", "current"]
