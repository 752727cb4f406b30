"""The suite's own settings, tried on tests that should fail."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
TESTS = """
import subprocess, sys, warnings

def run(code):
    subprocess.run([sys.executable, "-c", f"import great_ai; {code}"], check=True)

def test_here():
    warnings.warn("old", DeprecationWarning)

def test_in_a_subprocess():
    run("import warnings; warnings.warn('old', DeprecationWarning)")

def test_a_leak_in_a_subprocess():
    run("import os; open(os.devnull)")

def test_clean():
    run("pass")
"""


def test_a_warning_fails_its_test_also_from_a_subprocess():
    Path("test_trial.py").write_text(TESTS)
    options = ["-c", ROOT / "pyproject.toml", "-p", "tests.subprocesses.plugin"]
    plugins = ["--disable-plugin-autoload", "-p", "xdist.plugin", "-p", "pytest_timeout"]
    command = [sys.executable, "-m", "pytest", *options, *plugins, "--basetemp=temporary"]
    done = subprocess.run([*command, "test_trial.py"], capture_output=True, text=True)
    failed = set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", done.stdout, re.MULTILINE))
    assert failed == {"test_here", "test_in_a_subprocess", "test_a_leak_in_a_subprocess"}, done
