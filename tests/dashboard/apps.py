"""Services for the dashboard to show."""

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


SORTER = f'''
    from great_ai import *

    configure(dashboard_table_size=20)

    @GreatAI.create
    @use_model("limit", version="production")
    def sort_stone(name: str, size: float, model) -> ClassificationOutput:
        """Tell pebbles from {MARKUP} rocks."""
        if size < 0:
            raise ValueError("no such {MARKUP}")
        log_metric("half", size / 2, disable_logging=True)
        return ClassificationOutput("pebble" if size < model else {MARKUP!r}, 0.75, ["by size"])
'''

# Two model versions, some feedback, and a shift in `size`.
SORTER_HISTORY = f"""
from great_ai import *
from app import sort_stone

save_model(100, "limit")
save_model(150, "limit")
promote_model("limit", 0)
add_ground_truth([dict(name="stone", size=n % 50) for n in range(100)], ["pebble"] * 100)
store = SqliteDriver()
for n in range(120):
    trace = sort_stone({MARKUP!r} if n == 119 else f"stone {{n}}", n)
    trace.feedback = "pebble" if n >= 80 else None
    store.update(trace.trace_id, trace)
"""

EVERYTHING = '''
    import datetime, enum
    from typing import Literal
    import numpy, pandas, pydantic
    from PIL import Image
    from great_ai import *

    class Colour(enum.Enum):
        RED = "red"
        BLUE = "blue"

    class Patient(pydantic.BaseModel):
        age: int
        names: list[str]

    @GreatAI.create
    @parameter("token", disable_logging=True)
    def describe(
        text: str,
        patient: Patient,
        colour: Colour,
        count: int = 3,
        is_loud: bool = False,
        level: Literal[1, 2] | None = None,
        day: datetime.date | None = None,
        photo: Image.Image | None = None,
        files: list[bytes] = [],
        token: str = "hunter2",
        anything=None,
    ):
        """Give back what was given."""
        return {
            "given": [text, patient.age, colour, count, is_loud, level, day, anything, token[:3]],
            "sizes": [len(file) for file in files],
            "photo": photo,
            "classes": [ClassificationOutput("cat", 0.8), ClassificationOutput("dog", 0.15)],
            "marked": [
                AnnotatedText(
                    "😀 Acute renal failure in <b>mice</b>",
                    [Span(2, 21, "disease", 0.9, "A kidney fault"), Span(8, 13, "organ", 0.6)],
                ),
                AnnotatedText("Look at this word", [Span(0, 4, "", 0.2), Span(13, 17, "", 1.0)]),
            ],
            "table": pandas.DataFrame({"n": range(500), "root": numpy.arange(500) ** 0.5}),
            "weights": numpy.zeros((100, 100)),
        }
'''
