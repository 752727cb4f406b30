import pytest

from great_ai.cli.main import app
from tests.cli.test_files import invoke


@pytest.fixture
def command(capsys):
    return lambda *arguments, status=0: invoke(app, capsys, *arguments, status=status)
