"""What the servers are asked, and what they must answer."""

import pickle
import random
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.serving.apps.work import greeting, scores
from benchmarks.serving.wrk import SERIAL
from examples.paper_field.data import Paper, read_papers
from examples.paper_field.model import FieldModel, make_pipeline

APPS = Path(__file__).with_name("apps")
FRAME_ROWS = 10_000
PAPER_FIELD_APP = APPS.parents[2] / "examples" / "paper_field" / "app.py"


@dataclass(frozen=True)
class Workload:
    """One function of one argument, which is made from a string."""

    name: str
    our_app: Path
    parameter: str
    texts: list[str]
    """Each holds `SERIAL`."""
    expected: Callable[[str], object]
    model_file: Path | None = None
    argument: Callable[[str], object] = str


def make_workload(name: str, folder: Path, titles: Path | None) -> Workload:
    """Prepare a workload. The classifier's model is trained once for each `folder`."""
    if name == "frame":
        return Workload(
            name,
            APPS / "frame.py",
            "orders",
            [SERIAL],
            lambda text: scores(pd.DataFrame(_orders(text))),
            argument=_orders,
        )
    if not name.startswith("classifier"):
        app = APPS / ("sleeper.py" if name == "sleeper" else "greeter.py")
        return Workload(name, app, "name", [f"Ada {SERIAL}"], greeting)

    papers = read_papers(titles) if titles else _invented_papers()
    texts = [paper.text for paper in papers]
    model_file = folder / "model.pickle"
    if not model_file.exists():
        pipeline = make_pipeline().fit(texts, [paper.label for paper in papers])
        model_file.write_bytes(pickle.dumps(FieldModel(pipeline)))
    model = pickle.loads(model_file.read_bytes())
    requests = [f"{text} {SERIAL}" for text in texts[:1000]]
    return Workload(
        name, PAPER_FIELD_APP, "title", requests, lambda text: model.predict([text])[0], model_file
    )


def _orders(first_id: str) -> list[dict[str, object]]:
    """Records with two columns of text, two of floats, one of integers and one of booleans."""
    generator = random.Random(0)
    return [
        {
            "id": f"order-{number}" if number else first_id,
            "region": generator.choice(["north", "south", "east", "west"]),
            "price": round(generator.uniform(1, 500), 2),
            "discount": generator.random() / 4,
            "quantity": generator.randint(1, 20),
            "is_gift": generator.random() < 0.1,
        }
        for number in range(FRAME_ROWS)
    ]


def _invented_papers() -> list[Paper]:
    """Nonsense with about the real titles' length, vocabulary and number of fields."""
    generator = random.Random(0)
    words = ["".join(generator.choices(string.ascii_lowercase, k=7)) for _ in range(35_000)]
    return [
        Paper(text=" ".join(generator.choices(words[field::7], k=12)), label=f"field {field}")
        for field in range(7)
        for _ in range(1000)
    ]
