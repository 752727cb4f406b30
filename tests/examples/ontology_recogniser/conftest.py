from pathlib import Path

import pytest
import torch

from examples.ontology_recogniser.dictionary import dictionaries_of
from examples.ontology_recogniser.ontology import Source, load_ontology
from examples.ontology_recogniser.settings import NetworkSettings
from examples.ontology_recogniser.word_vectors import WordVectors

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


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Tiny networks gain nothing from threads, which crawl when the machine is loaded."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
