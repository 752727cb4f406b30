"""Live quality: online predictions against the feedback that they got."""

from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from great_ai.monitoring.answers import Reading
from great_ai.monitoring.results import Quality, ScoreAtTime, ScoreOfVersion
from great_ai.monitoring.sampling import Reader
from great_ai.monitoring.scoring import Scorer, Weights, confusion_matrix
from great_ai.monitoring.stored import is_prediction, is_readable
from great_ai.tracing.documents import Document
from great_ai.values.encoding import Json

_SAMPLE_SIZE = 5000
_MOST_VERSIONS = 100


class _Judged(NamedTuple):
    bucket: int
    models: tuple[tuple[str, int], ...]
    output: Json
    feedback: Json


def measure_quality(reader: Reader, period: timedelta | None, annotation: Any) -> Quality:
    query = reader.online(period, has_feedback=True)
    timeline = reader.timeline(query)

    def to_row(document: Document) -> _Judged | None:
        if not is_prediction(document):
            return None
        models = tuple(sorted((model["key"], model["version"]) for model in document["models"]))
        bucket = timeline.bucket_of(document["created"])
        return _Judged(bucket, models, document["output"], document["feedback"])

    sample = reader.sample(query, timeline, to_row, size=_SAMPLE_SIZE)
    read = [row for row in sample.rows if row is not None]
    reading = Reading([row.output for row in read], [row.feedback for row in read], annotation)
    rows, expected = [], []
    for row in read:
        if is_readable(row.output) and (truth := reading.feedback(row.feedback)) is not None:
            rows.append(row)
            expected.append(truth)
    answers = [reading.output(row.output) for row in rows]
    scorer = Scorer(reading.kind, expected, answers)

    def score(chosen: Weights) -> dict[str, Any]:
        return {"samples": int(chosen.sum()), "metrics": scorer.metrics(chosen)}

    buckets = np.array([row.bucket for row in rows])
    versions = {models: i for i, models in enumerate(sorted({row.models for row in rows}))}
    version_of_row = np.array([versions[row.models] for row in rows])
    has_labels = reading.kind in ("labels", "integers")
    return Quality(
        samples=len(rows),
        metrics=scorer.metrics(),
        kind=reading.kind if read else None,
        unfit=len(read) - len(rows),
        confusion=confusion_matrix(expected, answers) if has_labels else None,
        over_time=[
            ScoreAtTime(start=start, **score(buckets == i))
            for i, start in enumerate(timeline.starts)
        ],
        bucket_width=timeline.width,
        by_version={
            _name(models): ScoreOfVersion(models=models, **score(version_of_row == i))
            for models, i in list(versions.items())[-_MOST_VERSIONS:]
        },
        with_feedback=sample.total - (len(sample.rows) - len(read)),
        is_sampled=sample.is_partial,
        computed=reader.now,
    )


def _name(models: tuple[tuple[str, int], ...]) -> str:
    return ", ".join(f"{key}:{version}" for key, version in models) or "no model"
