"""The service: `great-ai serve examples/ontology_recogniser/app.py`."""

from examples.ontology_recogniser.recognition.recogniser import Recogniser
from examples.ontology_recogniser.settings import MODEL_KEY
from examples.ontology_recogniser.storage.folder import read_recogniser
from great_ai import AnnotatedText, GreatAI, Span, log_metric, use_model


@use_model(MODEL_KEY, loader=read_recogniser)
def find_spans(text: str, nested: bool, model: Recogniser) -> list[Span]:
    """The latest model's mentions, as spans."""
    concepts = model.ontology.concepts
    return [
        Span(
            start=mention.start,
            end=mention.end,
            label=concepts[mention.concept].id,
            confidence=round(mention.confidence, 3),
            description=concepts[mention.concept].names[0],
        )
        for mention in model.find(text, nested=nested)
    ]


@GreatAI.create
def recognise(text: str, nested: bool = True) -> AnnotatedText:
    """Find ontology concepts in a text.

    A span's label is the concept's id and its description the concept's name. With `nested`,
    a mention inside a longer one is reported too; without it, no two spans overlap.
    """
    spans = find_spans(text, nested)
    log_metric("concepts", len({span.label for span in spans}), disable_logging=True)
    return AnnotatedText(text=text, spans=spans)
