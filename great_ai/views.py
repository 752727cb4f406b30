"""The data classes, under the module name that 0.1.11 gave them."""

from great_ai.outputs import (
    ClassificationOutput,
    LabeledToken,
    MultiLabelClassificationOutput,
    RegressionOutput,
    SequenceLabelingOutput,
)
from great_ai.runtime.settings import RouteConfig
from great_ai.tracing.query import Filter, SortBy
from great_ai.tracing.trace import Trace

__all__ = [
    "ClassificationOutput",
    "Filter",
    "LabeledToken",
    "MultiLabelClassificationOutput",
    "RegressionOutput",
    "RouteConfig",
    "SequenceLabelingOutput",
    "SortBy",
    "Trace",
]
