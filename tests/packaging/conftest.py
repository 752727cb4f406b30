import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LITTER = [
    "notes.txt",
    "s3.ini",
    "benchmarks/.work/result.json",
    "examples/quickstart/.great-ai/traces.sqlite",
    "examples/quickstart/mongo.ini",
    "great_ai/__pycache__/home.pyc",
]


def run(*command, cwd=None):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files_of(repository, *flags):
    return run("git", "ls-files", "-z", *flags, cwd=repository).split("\0")[:-1]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """This work tree as a new repository, with what gathers in a folder that is worked in."""
    copy = tmp_path_factory.mktemp("repository")
    for name in files_of(ROOT, "--cached", "--others", "--exclude-standard"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Copy"]):
        run("git", *identity, *arguments, cwd=copy)
    for name in LITTER:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_text("litter")
    return copy


@pytest.fixture(scope="session")
def built(repository, tmp_path_factory):
    """The source archive, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, repository)
    return folder


@pytest.fixture(scope="session")
def source_archive(built):
    [path] = built.glob("*.tar.gz")
    return path


@pytest.fixture(scope="session")
def wheel(built):
    [path] = built.glob("*-py3-none-any.whl")
    return path
