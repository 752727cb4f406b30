# mypy: disable-error-code="import-not-found, untyped-decorator"
"""FastAPI at its fastest: `async def`, a typed answer, and no middleware. It cannot batch."""

import asyncio
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.serving.apps import work

app = FastAPI()


class Person(BaseModel):
    name: str


class Paper(BaseModel):
    title: str


class Orders(BaseModel):
    orders: list[dict[str, Any]]


if work.IS_CLASSIFIER:
    model = work.load_model()

    @app.post("/predict")
    async def classify(paper: Paper) -> dict[str, Any]:
        return dict(model.predict([paper.title])[0])

elif work.WORKLOAD == "frame":
    import pandas as pd

    @app.post("/predict")
    async def score(body: Orders) -> list[float]:
        return work.scores(pd.DataFrame(body.orders))

elif work.WORKLOAD == "sleeper":

    @app.post("/predict")
    async def greet_later(person: Person) -> str:
        await asyncio.sleep(work.SLEEP_SECONDS)
        return work.greeting(person.name)

else:

    @app.post("/predict")
    async def greet(person: Person) -> str:
        return work.greeting(person.name)
