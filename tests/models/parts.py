"""What the model in `compat/format_1/parts` refers to by name."""

from great_ai import GreatAI, use_model


@GreatAI.create
def double(x: int) -> int:
    return 2 * x


@use_model("factor")
def scale(x: int, model) -> int:
    return x * model
