"""Invented titles, in which one word gives each field away."""

from examples.paper_field.data import Paper

KEYWORDS = {"geology": "basalt", "music": "fugue", "zoology": "otters"}
PATTERNS = ["a study of {}", "{} revisited", "notes on {}", "why {} matter", "{} today", "more {}"]


def invent(keywords=KEYWORDS):
    return [
        Paper(text=pattern.format(keyword), label=field)
        for field, keyword in keywords.items()
        for pattern in PATTERNS
    ]


def write(path, papers):
    path.write_text("".join(f"{paper.model_dump_json()}\n" for paper in papers), encoding="utf-8")
    return path
