import io
import logging
import sys

import pytest

from great_ai.utilities import get_logger


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_second_call_sets_the_level_and_repeats_no_line(capsys, caplog):
    get_logger("twice")
    logger = get_logger("twice", logging.WARNING)
    logger.info("hidden")
    logger.warning("shown")

    out, err = capsys.readouterr()
    assert out == ""
    assert err.endswith("|  WARNING | shown\n")
    assert err.count("\n") == 1
    assert caplog.messages == ["shown"]


@pytest.mark.parametrize("disable_colors", [False, True])
def test_a_terminal_gets_colours_unless_they_are_disabled(monkeypatch, disable_colors):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys, "stderr", Terminal())
    get_logger("colours", disable_colors=disable_colors).error("oh")
    assert ("\x1b[" in sys.stderr.getvalue()) is not disable_colors
