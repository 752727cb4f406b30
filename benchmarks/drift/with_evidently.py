"""Reads pairs of lists of texts as JSON, and prints in how many Evidently's default finds drift."""

# mypy: disable-error-code="import-not-found"

import json
import sys

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import DriftedColumnsCount


def has_drifted(reference: list[str], recent: list[str]) -> bool:
    before, now = (
        Dataset.from_pandas(pd.DataFrame({"text": side}), DataDefinition(text_columns=["text"]))
        for side in (reference, recent)
    )
    result = Report([DriftedColumnsCount()]).run(current_data=now, reference_data=before)
    return bool(result.dict()["metrics"][0]["value"]["count"])


if __name__ == "__main__":
    print(sum(has_drifted(*pair) for pair in json.load(sys.stdin)))
