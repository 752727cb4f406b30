"""What is built, and what a user gets who installs it with no extras."""

import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest
from playwright.sync_api import expect

import great_ai
from tests.packaging.conftest import files_of, run
from tests.server.running import GREETER


def test_the_wheel_holds_the_library_and_nothing_else(wheel, repository):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == set(files_of(repository, "great_ai"))
    assert {"great_ai/py.typed", "great_ai/__init__.pyi", "great_ai/utilities/__init__.pyi"} < names


def test_the_source_archive_holds_the_repository_and_no_litter(source_archive, repository):
    with tarfile.open(source_archive) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert names == {"PKG-INFO", *files_of(repository)}
    assert "examples/quickstart/app.py" in names


def test_the_metadata(wheel):
    with zipfile.ZipFile(wheel) as archive:
        folder = zipfile.Path(archive, f"great_ai-{great_ai.__version__}.dist-info/")
        metadata = PathDistribution(folder).metadata
        assert (folder / "licenses/LICENSE").read_text().startswith("MIT License")
    assert (metadata["License-Expression"], metadata["Requires-Python"]) == ("MIT", ">=3.11")
    assert metadata["Description-Content-Type"] == "text/markdown"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, wheel, repository, tmp_path_factory):
    """The folder of commands in an environment that has only GreatAI and what it requires."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    source = wheel if request.param == "wheel" else f"git+{repository.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", folder, "install", "--no-compile", source)
    return folder / "bin"


def test_it_serves_a_function_with_its_docs_and_dashboard(installed, serve, page):
    """The page fails the test if any script, style or icon is missing."""
    server = serve(GREETER, command=[installed / "great-ai"])
    assert server.predict(name="Ada")["output"] == "Hello, Ada!"

    page.goto(f"{server.url}/docs")
    expect(page.locator(".opblock", has_text="/predict")).to_be_visible()
    page.goto(f"{server.url}/dashboard/")
    expect(page.locator(".plot svg").first).to_be_visible()
    page.goto(f"{server.url}/dashboard/traces")
    expect(page.get_by_role("cell", name="Hello, Ada!")).to_be_visible()
    for route in ("/favicon.ico", "/metrics", "/quality", "/drift"):
        assert server.get(route).status_code == 200
    assert server.stop() == 0
    assert "Traceback" not in server.log


def test_large_files_go_to_s3_and_come_back(installed, s3_credentials):
    Path("s3.ini").write_text("".join(f"{k} = {v}\n" for k, v in s3_credentials.items()))
    Path("weights").write_text("1, 2, 3")
    store = ["--backend", "s3", "--secrets", "s3.ini"]
    run(installed / "large-file", *store, "--push", "weights")
    fetched = run(installed / "large_file", *store, "--cache", "weights:0")
    assert Path(fetched.strip()).read_text() == "1, 2, 3"


def test_every_public_name_imports_and_a_missing_extra_is_named(installed):
    program = """if True:
        import sys, importlib.util, great_ai
        assert great_ai.__file__.startswith(sys.prefix)
        assert not any(map(importlib.util.find_spec, ["examples", "tests", "pandas", "PIL"]))
        from great_ai import *
        from great_ai.large_file import *
        from great_ai.utilities import *
        from great_ai.views import *
        print(*parallel_map(lambda x: 2 * x, [1, 2]))
        get_sentences("Hello.")"""
    done = subprocess.run([installed / "python", "-c", program], capture_output=True, text=True)
    assert done.stdout == "2 4\n", done.stderr
    assert "`text` extra" in done.stderr
