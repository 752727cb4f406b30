"""Our function of a table, with every default."""

import pandas as pd

from benchmarks.serving.apps import work
from great_ai import GreatAI


@GreatAI.create
def score(orders: pd.DataFrame) -> list[float]:
    return work.scores(orders)
