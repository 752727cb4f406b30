"""Logging to the console."""

import logging
import os
import sys

_LAYOUT = "%(asctime)s | %(levelname)8s | %(message)s"
_ANSI_COLORS = {logging.DEBUG: 2, logging.WARNING: 33, logging.ERROR: 31, logging.CRITICAL: 31}


class _ConsoleHandler(logging.Handler):
    """Looks `sys.stderr` up for each record, since notebooks and test runners replace it."""

    disable_colors = False

    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stderr
        if stream is None:
            return
        try:
            line = self.format(record)
            color = _ANSI_COLORS.get(record.levelno)
            if color and not self.disable_colors and stream.isatty() and not os.getenv("NO_COLOR"):
                line = f"\x1b[{color}m{line}\x1b[0m"
            stream.write(line + "\n")
            stream.flush()
        except Exception:
            self.handleError(record)


def get_logger(
    name: str, level: int = logging.INFO, disable_colors: bool = False
) -> logging.Logger:
    """Return the logger called `name`, writing to standard error.

    Calling it again for one name changes the level and the colours, and adds no second handler.

    Args:
        name: The logger's name, as for `logging.getLogger`.
        level: The lowest level that is shown.
        disable_colors: Write plain text even to a terminal.
    """
    logger = logging.getLogger(name)
    logger.setLevel(level)
    handler = next((each for each in logger.handlers if isinstance(each, _ConsoleHandler)), None)
    if handler is None:
        handler = _ConsoleHandler()
        handler.setFormatter(logging.Formatter(_LAYOUT, datefmt="%Y-%m-%d %H:%M:%S"))
        logger.addHandler(handler)
    handler.disable_colors = disable_colors
    return logger
