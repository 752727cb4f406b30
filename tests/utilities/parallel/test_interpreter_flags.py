"""A worker's interpreter has the settings of the caller's."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import faulthandler, json, sys, tracemalloc
from great_ai.utilities import parallel_map

def settings(_):
    return {
        "flags": repr(sys.flags),
        "warning options": sys.warnoptions,
        "fault handler": faulthandler.is_enabled(),
        "traced frames": tracemalloc.is_tracing() and tracemalloc.get_traceback_limit(),
    }

print(json.dumps([settings(None), *parallel_map(settings, [0])]))
"""


def settings_of_caller_and_worker(*arguments):
    Path("program.py").write_text(PROGRAM)
    output = subprocess.check_output([sys.executable, *arguments], input=PROGRAM, text=True)
    return json.loads(output)


@pytest.mark.parametrize(
    "flags",
    [
        "-O",
        "-OO -bb -B -s -P",
        "-W ignore::UserWarning -Werror::FutureWarning",
        "-b -X dev -W ignore::UserWarning",
        "-Xutf8 -X faulthandler",
        "-BXtracemalloc=2",
        "--check-hash-based-pycs never -W once -sX faulthandler",
    ],
)
def test_flags_reach_a_worker(flags):
    caller, worker = settings_of_caller_and_worker(*flags.split(), "program.py")
    assert worker == caller


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"], ["-Bc", PROGRAM], ["-"]])
def test_the_programs_own_arguments_are_not_taken_for_flags(program):
    arguments = ["-X", "faulthandler", *program, "-X", "tracemalloc", "-O"]
    caller, worker = settings_of_caller_and_worker(*arguments)
    assert worker == caller
    assert worker["fault handler"]
    assert not worker["traced frames"]
