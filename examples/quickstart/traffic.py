"""Make up a day of traffic with feedback, so that the dashboard has something to show.

Every trace is tagged `sample`. The answers and latencies are the model's own; the flowers, the
times and who gave feedback are invented. A second run replaces the first one's traces.
"""

import random
from datetime import UTC, datetime, timedelta
from math import pi, sin

from sklearn.datasets import load_iris

from examples.quickstart.app import classify_iris
from examples.quickstart.train import MEASUREMENTS
from great_ai import SqliteDriver

TAG = "sample"
CALLS = 1200
FEEDBACK_SHARE = 0.6
REPEAT_SHARE = 0.1
# Over the last hours somebody's ruler reads long, which the drift page should notice.
SLIP_HOURS, SLIP_CENTIMETRES = 8, 0.5


def invent_calls(rng: random.Random) -> list[tuple[float, dict[str, float], str]]:
    """Each call as its age in hours, its measurements and its true species, oldest first."""
    iris = load_iris()
    minutes = range(24 * 60)
    busyness = [1.4 + sin(2 * pi * minute / len(minutes)) for minute in minutes]
    ages = [(minute + rng.random()) / 60 for minute in rng.choices(minutes, busyness, k=CALLS)]
    calls: list[tuple[float, dict[str, float], str]] = []
    for age in sorted(ages, reverse=True):
        if calls and rng.random() < REPEAT_SHARE:
            calls.append((age, *calls[-1][1:]))
            continue
        row = rng.randrange(len(iris.data))
        flower = dict(zip(MEASUREMENTS, iris.data[row].tolist(), strict=True))
        flower["petal_length"] += SLIP_CENTIMETRES if age < SLIP_HOURS else 0
        flower = {name: round(cm * rng.gauss(1, 0.02), 1) for name, cm in flower.items()}
        calls.append((age, flower, str(iris.target_names[iris.target[row]])))
    return calls


def main() -> None:
    store = SqliteDriver()  # the default store, which the example uses
    earlier, _ = store.query(conjunctive_tags=["classify_iris", TAG])
    store.delete_batch([trace.trace_id for trace in earlier])

    rng, now = random.Random(0), datetime.now(UTC).replace(tzinfo=None)
    for age, flower, species in invent_calls(rng):
        trace = classify_iris(**flower)
        trace.created = (now - timedelta(hours=age)).isoformat()
        trace.feedback = species if rng.random() < FEEDBACK_SHARE else None
        trace.tags.append(TAG)
        store.update(trace.trace_id, trace)
    print(f"Stored {CALLS:,} made-up predictions, tagged {TAG!r}.")


if __name__ == "__main__":
    main()
