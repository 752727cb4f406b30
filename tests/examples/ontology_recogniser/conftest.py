from pathlib import Path

import pytest

from examples.ontology_recogniser.dictionary.lookup import dictionaries_of
from examples.ontology_recogniser.networks.word_vectors import WordVectors
from examples.ontology_recogniser.ontology.graph import Source, load_ontology
from examples.ontology_recogniser.settings import NetworkSettings
from tests.examples.threads import one_thread  # noqa: F401

GARDEN = Path(__file__).with_name("garden.obo")
FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture(scope="session")
def ontology():
    return load_ontology([Source(GARDEN, "GARDEN:1")])[0]


@pytest.fixture(scope="session")
def dictionaries(ontology):
    return dictionaries_of(ontology)


@pytest.fixture(scope="session")
def word_vectors():
    return WordVectors(NetworkSettings.word_model)
