"""Ready-made return types, which monitoring can score and the dashboard can draw."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def _scalar(value: Any) -> Any:
    """pydantic would turn NumPy's and PyTorch's scalars into floats, but label 1 must stay 1."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


_Label = Annotated[str | bool | int | float, BeforeValidator(_scalar)]
_Number = Annotated[int | float, BeforeValidator(_scalar)]


class _Output(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def __init__(self, *values: Any, **named: Any) -> None:
        if values:
            fields = type(self).model_fields
            if len(values) > len(fields):
                raise TypeError(f"{type(self).__name__} takes at most {len(fields)} arguments.")
            named = dict(**dict(zip(fields, values, strict=False)), **named)
        super().__init__(**named)

    def __hash__(self) -> int:
        return hash(tuple(value for _, value in self if isinstance(value, Hashable)))


class ClassificationOutput(_Output):
    """One label and the model's confidence in it."""

    label: _Label
    confidence: float
    explanation: Any = None


class MultiLabelClassificationOutput(_Output):
    """Any number of labels, each with its own confidence."""

    labels: list[ClassificationOutput] = []


class RegressionOutput(_Output):
    """A predicted number."""

    value: _Number
    explanation: Any = None


class LabeledToken(_Output):
    """A token and its BIOES tag."""

    token: str
    tag: Literal["B", "I", "O", "E", "S"]
    confidence: float
    explanation: Any = None


class SequenceLabelingOutput(_Output):
    """A tag for each token of a sequence."""

    labeled_tokens: list[LabeledToken]
    explanation: Any = None


class Span(_Output):
    """A labelled stretch of text, in characters from `start` up to but excluding `end`."""

    start: int = Field(ge=0)
    end: int = Field(ge=0)
    label: str
    confidence: float
    description: str | None = None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.end < self.start:
            raise ValueError(f"the span ends at {self.end}, before its start at {self.start}")
        return self


class AnnotatedText(_Output):
    """A text with labelled spans, which may overlap."""

    text: str
    spans: list[Span]

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        if any(span.end > len(self.text) for span in self.spans):
            raise ValueError(f"a span ends past the text's {len(self.text)} characters")
        return self
