"""A trained recogniser as a folder: JSON and safetensors, with no pickle."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors.torch import load_file, save

from ..files import InputError
from ..networks.network import Network
from ..networks.word_vectors import WordVectors
from ..ontology.graph import Concept, Ontology
from ..recognition.recogniser import Recogniser
from ..settings import Architecture, NetworkSettings, Thresholds

FORMAT = 1
_MANIFEST = "recogniser.json"
_WEIGHTS = "weights.safetensors"
_WORDS = "word_vectors"


def write_recogniser(recogniser: Recogniser, folder: Path) -> None:
    """Fill an existing folder. Weights are kept at half precision."""
    manifest = {
        "format": FORMAT,
        "thresholds": asdict(recogniser.thresholds),
        "settings": asdict(recogniser.network.settings),
        "words": list(recogniser.word_vectors.cache),
        "ontology": asdict(recogniser.ontology),
    }
    (folder / _MANIFEST).write_text(json.dumps(manifest), encoding="utf-8")
    tensors = recogniser.network.state_dict()
    tensors[_WORDS] = recogniser.word_vectors(list(recogniser.word_vectors.cache))
    halved = {name: tensor.half().contiguous() for name, tensor in tensors.items()}
    (folder / _WEIGHTS).write_bytes(save(halved))


def read_recogniser(folder: Path) -> Recogniser:
    """Load what `write_recogniser` wrote; this is the `loader` for `use_model`."""
    if not (folder / _MANIFEST).is_file():
        raise InputError(f"{folder.name} is not an ontology recogniser. Choose another key.")
    manifest = json.loads((folder / _MANIFEST).read_text(encoding="utf-8"))
    if manifest["format"] > FORMAT:
        raise InputError(
            f"This model has format {manifest['format']}, and this code reads up to {FORMAT}."
            " Update the example, or train the model again."
        )
    stored = manifest["settings"]
    stored["architecture"] = Architecture(stored["architecture"])
    stored["scales"] = tuple(map(tuple, stored["scales"]))
    settings = NetworkSettings(**stored)
    concepts = [Concept(**concept) for concept in manifest["ontology"]["concepts"]]
    ontology = Ontology(**manifest["ontology"] | {"concepts": concepts})

    tensors = load_file(folder / _WEIGHTS)
    word_vectors = WordVectors(settings.word_model)
    word_vectors.cache.update(zip(manifest["words"], tensors.pop(_WORDS), strict=True))
    network = Network(ontology, word_vectors.size, settings)
    network.load_state_dict(tensors)
    return Recogniser(ontology, network, word_vectors, Thresholds(**manifest["thresholds"]))
