"""The manual's code runs, and the manual names everything that is public."""

import dataclasses
import importlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from great_ai import Limits, RouteConfig
from tests.server.running import wait_for
from tests.surface import MODULES, commands, routes

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "../README.md",
        "index.md",
        "guides/wrapping-functions.md",
        "guides/models.md",
        "guides/traces-and-feedback.md",
        "guides/batches.md",
        "guides/reproducibility.md",
        "reference/settings.md",
    ],
)
def test_python_blocks_run(name):
    """Fragments that cannot run alone are marked `py`, not `python`."""
    blocks = [code for language, _, code in FENCE.findall(page(name)) if language == "python"]
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True)


def test_the_tutorial_goes_round_the_whole_loop(serve):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    server, answers = None, {}
    for language, title, code in FENCE.findall(page("tutorial.md")):
        code = code.replace("http://127.0.0.1:6060", server.url if server else "")
        if language == "python":
            Path(title).write_text(code)
        elif code.startswith("great-ai serve"):
            server = serve()
        elif code.startswith("curl"):
            for route, body in re.findall(r"curl \S+(/\w+)(?: --data '(.*)')?", code):
                if route == "/version":
                    wait_for(lambda server=server: "wine-v1" in server.get("/version").text, 10)
                answer = server.request("POST" if body else "GET", route, content=body)
                answers[route] = json.loads(answer.text)
        else:
            subprocess.run(["bash", "-ec", code], check=True, env=os.environ | {"PATH": path})

    assert answers["/predict"]["output"]["label"] == 0
    assert answers["/quality"]["metrics"]["accuracy"] < 0.3
    assert answers["/drift"]["features"]["flavanoids"]["status"] == "drift"
    wait_for(lambda: "wine-v0" in server.get("/version").text, 10)


def test_every_public_name_is_in_the_reference():
    listed = set(re.findall(r"\w+", page("reference/python.md")))
    assert {n for module in MODULES for n in importlib.import_module(module).__all__} <= listed


def test_every_route_is_in_the_reference():
    assert [route for route in routes() if f"`{route}`" not in page("reference/http.md")] == []


def test_every_command_and_flag_is_in_the_reference():
    words = [word for command, flags in commands().items() for word in (command, *flags)]
    assert [word for word in words if word not in page("reference/command-line.md")] == []


def test_every_setting_is_in_the_reference():
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("great_ai/**/*.py"))
    names = {field.name for cls in (Limits, RouteConfig) for field in dataclasses.fields(cls)}
    names |= set(re.findall(r'"(GREAT_AI_\w+)"', source))
    assert [name for name in names if f"`{name}`" not in page("reference/settings.md")] == []
