"""Our greeter: a plain sync function, with every default."""

from great_ai import GreatAI


@GreatAI.create
def greet(name: str) -> str:
    return f"Hi {name}!"
