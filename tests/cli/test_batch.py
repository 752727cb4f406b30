import csv
import json
from pathlib import Path

import pytest

from tests.server.running import great_ai, write_app
from tests.stored import stored_traces

APP = """
from great_ai import GreatAI

def describe(code, share):
    return f"={code}:{share}"

@GreatAI.create
def split(code: str, people: int) -> str:
    return describe(code, 6 / people)
"""


@pytest.mark.parametrize("where", ["cores", "cluster"])
def test_bad_rows_are_reported_by_line_and_the_rest_go_on(where, request):
    flags = []
    if where == "cluster":
        flags = ["--scheduler", request.getfixturevalue("dask_cluster").scheduler.address]
    Path("in.csv").write_text("Code;People\n007;2\nx;many\ny;0\nz;3\n")
    result = great_ai("batch", write_app(APP), "in.csv", "--output", "out.jsonl", "--json", *flags)

    assert result.returncode == 1, result.stderr
    assert json.loads(result.stdout) == {"succeeded": 2, "failed": 2, "output": "out.jsonl"}
    assert "in.csv, line 3: people" in result.stderr
    assert "in.csv, line 4: ZeroDivisionError" in result.stderr
    traces = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [trace["output"] for trace in traces] == ["=007:3.0", None, "=z:2.0"]
    assert {trace["trace_id"] for trace in traces} == {t.trace_id for t in stored_traces()}


def test_a_notebook_to_a_table_whose_cells_stay_text():
    write_app(json.dumps({"cells": [{"cell_type": "code", "source": APP}]}), "app.ipynb")
    Path("in.jsonl").write_text('{"code": "a", "people": 1}')
    result = great_ai("batch", "app.ipynb", "in.jsonl", "--output", "out.csv")
    assert result.returncode == 0, result.stderr
    [row] = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert (row["output"], row["arg:code:value"]) == ("'=a:6.0", "a")


def test_nothing_is_overwritten_by_a_run_that_cannot_start():
    Path("in.csv").write_text("code\na")
    Path("out.jsonl").write_text("earlier")
    assert great_ai("batch", write_app(APP), "in.csv", "--output", "in.csv").returncode == 2
    assert (
        "no column for people"
        in great_ai("batch", "app.py", "in.csv", "--output", "out.jsonl").stderr
    )
    assert (Path("in.csv").read_text(), Path("out.jsonl").read_text()) == ("code\na", "earlier")
