import pytest

from tests.large_file.machines import KINDS, REMOTE_KINDS, site_of


@pytest.fixture(params=KINDS)
def site(request):
    return site_of(request.param, request)


@pytest.fixture(params=REMOTE_KINDS)
def remote(request):
    return site_of(request.param, request)


@pytest.fixture
def s3(request):
    return site_of("s3", request)
