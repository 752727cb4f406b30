import pytest

from great_ai import MongoDbDriver, ParallelTinyDbDriver, configure
from great_ai.monitoring import sampling
from great_ai.monitoring.quality.reducing import Recipe


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """What a sample holds must not depend on the speed of the machine."""
    monkeypatch.setattr(sampling, "_BUDGET_SECONDS", 100)


@pytest.fixture
def parsed(monkeypatch):
    """The number of calls in each reading of traces."""
    sizes, reduce = [], Recipe.reduce

    def counting(*arguments):
        calls = reduce(*arguments)
        sizes.append(len(calls.created))
        return calls

    monkeypatch.setattr(Recipe, "reduce", counting)
    return sizes


@pytest.fixture(params=["sqlite", "mongodb", "tinydb"])
def any_store(request):
    if request.param == "mongodb":
        MongoDbDriver.configure_credentials(**request.getfixturevalue("mongo_credentials"))
    drivers = {"mongodb": MongoDbDriver, "tinydb": ParallelTinyDbDriver}
    configure(tracing_database_factory=drivers.get(request.param))
    return request.param
