import subprocess
import sys

import pytest

from tests.dashboard.apps import SORTER, SORTER_HISTORY
from tests.server.running import write_app


@pytest.fixture
def sorter(serve):
    """A server with 120 predictions, of which the last 40 have feedback and 20 of those agree."""
    write_app(SORTER)
    subprocess.run([sys.executable, "-c", SORTER_HISTORY], check=True, capture_output=True)
    return serve(None, "--no-reload")
