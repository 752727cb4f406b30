"""NannyML's side of `benchmarks.monitoring.estimation`. It runs in that tool's own environment.

It also hands over the data as JSON, because only this environment reads Parquet.
"""

import json
import sys
import time
from pathlib import Path

import nannyml  # type: ignore[import-not-found]
import pandas as pd

_FILES = {
    "census": ("employment_MA_{}.pq", "employed", "prediction", "predicted_probability"),
    "car loans": ("synthetic_car_loan_{}.csv", "repaid", "y_pred", "y_pred_proba"),
}


def measure(folder: Path, name: str, chunk_size: int) -> dict[str, object]:
    pattern, truth, said, probability = _FILES[name]
    read = pd.read_parquet if pattern.endswith(".pq") else pd.read_csv
    reference, analysis, targets = (
        read(folder / pattern.format(part)) for part in ("reference", "analysis", "analysis_target")
    )
    analysis = analysis.iloc[: len(analysis) // chunk_size * chunk_size]

    began = time.process_time()
    estimator = nannyml.CBPE(
        metrics=["accuracy", "roc_auc"],
        y_true=truth,
        y_pred=said,
        y_pred_proba=probability,
        problem_type="classification_binary",
        chunk_size=chunk_size,
    )
    found = estimator.fit(reference).estimate(analysis).filter(period="analysis").to_df()
    seconds = time.process_time() - began

    columns = [truth, said, probability]
    labelled = analysis.merge(targets[["id", truth]], on="id", how="left")
    return {
        "reference": reference[columns].to_numpy(float).tolist(),
        "analysis": labelled[columns].to_numpy(float).tolist(),
        "accuracy": found["accuracy"]["value"].tolist(),
        "auc": found["roc_auc"]["value"].tolist(),
        "seconds": seconds,
    }


if __name__ == "__main__":
    folder, name, chunk_size, result = sys.argv[1:]
    Path(result).write_text(json.dumps(measure(Path(folder), name, int(chunk_size))))
