"""Where a sentence stands in its paper, which tells as much as its words do."""

import re
from dataclasses import dataclass
from itertools import groupby

from ..papers import Paper

# A heading that matches opens that part of the paper; any other stays in the current part.
PARTS = {
    "abstract": r"^abstract",
    "introduction": r"introduction",
    "background": r"related|background|previous work|prior work|preliminar|literature",
    "conclusion": r"conclu|future work",
    "appendix": r"appendi|supplement|acknowledg",
    "ablation": r"ablation",
    "results": r"result",
    "discussion": r"discussion|case stud|qualitative|error analysis|^analysis|visuali",
    "baselines": r"baseline|compar\w+ (method|model|system|approach)",
    "setup": r"set ?-? ?up|setting|implementation|details|hyper ?-? ?param",
    "data": r"data ?set|corpus|corpora|^data\b",
    "experiments": r"experiment|evaluation",
}
MAX_ABSTRACT_SENTENCES = 12


@dataclass(frozen=True)
class Place:
    """A sentence's part of the paper, and how far along it is."""

    part: str
    in_paper: float
    in_part: float
    after_heading: int


def locate(paper: Paper) -> list[Place]:
    """Find the place of each sentence."""
    parts, offsets, part, offset = [], [], "abstract", 0
    for sentence in paper.sentences:
        offset += 1
        if sentence.kind == "heading":
            part, offset = _next_part(part, sentence.text.lower()), 0
        elif part == "abstract" and offset > MAX_ABSTRACT_SENTENCES:
            part = "introduction"  # Many journals print no heading for it.
        parts.append(part)
        offsets.append(offset)
    runs = [len(list(run)) for _, run in groupby(parts)]
    in_part = [index / length for length in runs for index in range(length)]
    return [Place(parts[i], i / len(parts), in_part[i], offsets[i]) for i in range(len(parts))]


def _next_part(current: str, heading: str) -> str:
    for part, pattern in PARTS.items():
        if re.search(pattern, heading):
            return part
    return "method" if current in ("introduction", "background") else current
