"""Homes with something in them, and ways to look at them."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from great_ai import GreatAI, SqliteDriver, promote_model, runtime, save_model, use_model
from great_ai.runtime.default import replaced_by

HOME = Path(".great-ai")


def fill_home():
    """Three traces, one with feedback; two versions of a model; and a folder."""
    for factor in (2, 3):
        save_model({"factor": factor}, "factor")
    promote_model("factor", 0)
    Path("bundle/empty").mkdir(parents=True)
    Path("bundle/run é.sh").write_text("echo")
    Path("bundle/run é.sh").chmod(0o755)
    save_model("bundle", "bundle")

    @GreatAI.create
    @use_model("factor", version="production")
    def multiply(number: int, model) -> int:
        return number * model["factor"]

    traces = [multiply(number) for number in (1, 2, 3)]
    runtime.current().stores.set_feedback(traces[0].trace_id, 7)
    return traces


@contextmanager
def using_home(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GREAT_AI_HOME", os.fspath(path))
        with replaced_by(None):
            yield


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def stored_traces(home):
    traces, _ = SqliteDriver(Path(home) / "traces.sqlite").query()
    return {trace.trace_id: trace for trace in traces}


def ask(database, *statements):
    """The rows of the last statement."""
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


@contextmanager
def stopped_at(function, call_number, *arguments):
    """Run a command up to a call of `function`, and kill it there when the block ends."""
    module, _, name = function.rpartition(".")
    code = f"""
import itertools, {module} as module
from great_ai.cli.main import main
original, numbers = module.{name}, itertools.count(1)
def stop(*arguments):
    if next(numbers) == {call_number}:
        input("reached\\n")
    return original(*arguments)
module.{name} = stop
main()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, *arguments], text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "reached\n"
            yield
        finally:
            process.kill()
