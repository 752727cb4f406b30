"""Our async function, which waits as if it called another service."""

import asyncio

from benchmarks.serving.apps.work import SLEEP_SECONDS, greeting
from great_ai import GreatAI


@GreatAI.create
async def greet_later(name: str) -> str:
    await asyncio.sleep(SLEEP_SECONDS)
    return greeting(name)
