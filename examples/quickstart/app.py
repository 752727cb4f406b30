"""Serve with `great-ai serve examples/quickstart/app.py`."""

from sklearn.linear_model import LogisticRegression

from great_ai import ClassificationOutput, GreatAI, use_model


@GreatAI.create
@use_model("iris")
def classify_iris(
    sepal_length: float,
    sepal_width: float,
    petal_length: float,
    petal_width: float,
    model: LogisticRegression,
) -> ClassificationOutput:
    """Name the species of an iris from its measurements in centimetres."""
    chances = model.predict_proba([[sepal_length, sepal_width, petal_length, petal_width]])[0]
    return ClassificationOutput(label=model.classes_[chances.argmax()], confidence=chances.max())
