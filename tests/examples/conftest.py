import os
import subprocess
import sys

import pytest

from benchmarks.serving.servers import clean_environment


@pytest.fixture
def run_module():
    """Run `python -m MODULE ARGUMENTS` in the test's folder, as a user would."""

    def run(*arguments, status=0, environment=None):
        clean = clean_environment()
        clean["PYTHONPATH"] += os.pathsep + os.environ["PYTHONPATH"]  # where warnings are noted
        result = subprocess.run(
            [sys.executable, "-m", *map(str, arguments)],
            env=clean | (environment or {}),
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result.stdout + result.stderr

    return run
