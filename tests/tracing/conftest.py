import pytest

from great_ai.tracing.own_driver import collection_of
from tests.tracing.stores import BUILT_IN, open_driver


@pytest.fixture(params=[*BUILT_IN, "own"])
def kind(request):
    return request.param


@pytest.fixture
def place(kind, request, tmp_path):
    return request.getfixturevalue("mongo_credentials") if kind == "mongodb" else tmp_path


@pytest.fixture
def driver(kind, place):
    return open_driver(kind, place)


@pytest.fixture
def collection(driver):
    return collection_of(driver)
