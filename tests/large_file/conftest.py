import pytest

from great_ai.large_file.base import forget_credentials
from tests.large_file.machines import KINDS, REMOTE_KINDS, site_of


@pytest.fixture(autouse=True)
def no_credentials():
    forget_credentials()
    yield
    forget_credentials()


@pytest.fixture(params=KINDS)
def site(request):
    return site_of(request.param, request)


@pytest.fixture(params=REMOTE_KINDS)
def remote(request):
    return site_of(request.param, request)
