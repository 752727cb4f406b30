"""Holding served calls back until their models are loaded."""

import asyncio

from great_ai.errors import UnavailableError
from great_ai.models.requests import ModelRequest
from great_ai.prediction.function import Function
from great_ai.runtime import Runtime


class ModelGate:
    """Once open it stays so, because an alias moves only after its new model is loaded.

    Args:
        with_helpers: Whether it also waits for the models of every helper in the process.
    """

    def __init__(self, runtime: Runtime, function: Function, *, with_helpers: bool) -> None:
        self.is_open = False
        self._runtime = runtime
        self._function = function
        self._with_helpers = with_helpers

    @property
    def has_loaded(self) -> bool:
        return all(map(self._runtime.context.models.has_loaded, self._requests()))

    def load(self) -> None:
        for request in self._requests():
            self._runtime.context.models.get(request)

    async def wait(self) -> None:
        """Load what is missing on a thread, or raise `UnavailableError`."""
        models = self._runtime.context.models
        for request in self._requests():
            if models.has_loaded(request):
                continue
            try:
                await asyncio.to_thread(models.get, request)
            except Exception as error:
                self._runtime.upkeep.start()  # it logs the cause, and keeps trying
                message = f"The model {request.key!r} cannot be loaded; see the log."
                raise UnavailableError(message) from error
        self.is_open = True

    def _requests(self) -> list[ModelRequest]:
        if self._with_helpers:
            return self._function.model_requests(self._runtime.context.models)
        return self._function.own_requests
