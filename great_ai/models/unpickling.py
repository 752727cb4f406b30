"""Loading a pickled model that holds parts of an earlier release, such as a wrapped function."""

from typing import Any

import dill

_MOVED = {
    ("great_ai.models.loading", "ModelRequest"): ("great_ai.models.requests", "ModelRequest"),
    ("great_ai.prediction.great_ai", "GreatAI"): ("great_ai.wrapper", "GreatAI"),
    ("great_ai.prediction.great_ai", "_AsyncGreatAI"): ("great_ai.wrapper", "_AsyncGreatAI"),
    ("great_ai.prediction.predictor", "Predictor"): ("great_ai.prediction.function", "Function"),
    ("great_ai.prediction.predictor", "_look_up"): ("great_ai.prediction.function", "_look_up"),
}
_MOVED_MODULES = {
    "great_ai.models.publishing": "great_ai.publishing",
    "great_ai.monitoring.reports": "great_ai.evaluation.reports",
    "great_ai.settings": "great_ai",
}
_NO_LONGER_NEEDED = {
    ("great_ai.prediction.execution", "Executor"),
    ("great_ai.prediction.recording", "TraceBuilder"),
    ("great_ai.prediction.resolving", "Resolver"),
}


class _Unused:
    pass


class Unpickler(dill.Unpickler):  # type: ignore[misc]
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _NO_LONGER_NEEDED:
            return _Unused
        module, name = _MOVED.get((module, name), (module, name))
        return super().find_class(_MOVED_MODULES.get(module, module), name)
