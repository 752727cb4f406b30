"""The service that the soak runs. Apart from the time limit and retention, it has the defaults."""

import os
from typing import Any

from benchmarks.soak.model import KEY, digest_of
from great_ai import GreatAI, Limits, Retention, configure, use_model

configure(
    limits=Limits(timeout_seconds=float(os.environ["SOAK_TIMEOUT_SECONDS"])),
    retention=Retention(max_age=os.environ["SOAK_MAX_AGE"]),
)


@GreatAI.create
@use_model(KEY, version="production")
def multiply(number: int, model: dict[str, Any], photo: bytes | None = None) -> dict[str, Any]:
    """Multiply a number by the model's factor, and say which photo came and who answered."""
    return {"product": number * model["factor"], "photo": digest_of(photo), "worker": os.getpid()}
