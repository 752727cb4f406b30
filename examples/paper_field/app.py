"""Serve with `great-ai serve examples/paper_field/app.py`."""

from examples.paper_field.model import FieldModel
from great_ai import ClassificationOutput, GreatAI, parameter, use_model


@GreatAI.create(max_batch_size=64)
@parameter("title", validate=lambda title: bool(title.strip()))
@use_model("paper-field")
def classify(title: list[str], model: FieldModel) -> list[ClassificationOutput]:
    """Name a paper's field from its title, explained by the title's strongest words."""
    # Each caller sends one title; those that queued while the model was busy arrive together.
    return [ClassificationOutput(**prediction) for prediction in model.predict(title)]
