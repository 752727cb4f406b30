from pathlib import Path

import pytest

from examples.ontology_recogniser.dictionary import Dictionary
from examples.ontology_recogniser.ontology import Source, load_ontology
from examples.ontology_recogniser.settings import NetworkSettings
from examples.ontology_recogniser.word_vectors import WordVectors

GARDEN = Path(__file__).with_name("garden.obo")


@pytest.fixture(scope="session")
def ontology():
    return load_ontology([Source(GARDEN, "GARDEN:1")])[0]


@pytest.fixture(scope="session")
def dictionary(ontology):
    return Dictionary(ontology)


@pytest.fixture(scope="session")
def word_vectors():
    return WordVectors(NetworkSettings.word_model)
