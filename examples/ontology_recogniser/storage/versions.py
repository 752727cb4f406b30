"""The recogniser's versions in the library's model store."""

import tempfile
from pathlib import Path

from great_ai import save_model, use_model

from ..files import InputError
from ..recognition.recogniser import Recogniser
from ..settings import MODEL_KEY
from .folder import read_recogniser, write_recogniser


def save_recogniser(recogniser: Recogniser) -> str:
    """Store the next version, and name it."""
    with tempfile.TemporaryDirectory() as folder:
        write_recogniser(recogniser, Path(folder))
        return save_model(folder, MODEL_KEY)


def latest_recogniser() -> Recogniser:
    """Load the newest version."""
    return read_recogniser(require_recogniser())


def require_recogniser() -> Path:
    """The newest version's folder, or an error that says how to make one."""
    try:
        return _latest_folder()
    except FileNotFoundError as error:
        raise InputError(
            "No recogniser is stored here. Run `python -m examples.ontology_recogniser train`"
            " first, in this folder or with the same GREAT_AI_HOME."
        ) from error


@use_model(MODEL_KEY, loader=Path)
def _latest_folder(model: Path) -> Path:
    return model
