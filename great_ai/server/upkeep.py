"""What a service does between requests: loading models, following aliases, updating gauges."""

import logging
import threading
from collections.abc import Callable

logger = logging.getLogger("great_ai")


class Upkeep:
    """Repeats chores, each on a thread of its own, so that a slow one delays no other."""

    def __init__(self, chores: dict[Callable[[], None], float]) -> None:
        self._chores = chores
        self._stopping: threading.Event | None = None

    def start(self) -> None:
        if self._stopping is None:
            self._stopping = threading.Event()
            for chore, seconds in self._chores.items():
                arguments = (chore, seconds, self._stopping)
                threading.Thread(target=_repeat, args=arguments, daemon=True).start()

    def stop(self) -> None:
        if self._stopping is not None:
            self._stopping.set()
            self._stopping = None


def _repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> None:
    last_complaint = None
    while not stopping.is_set():
        try:
            chore()
            last_complaint = None
        except Exception as error:
            if str(error) != last_complaint:
                logger.error("%s: %s", type(error).__name__, error)
            last_complaint = str(error)
        stopping.wait(seconds)
