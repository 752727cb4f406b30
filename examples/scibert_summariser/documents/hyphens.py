"""Mends the words that typesetting has broken."""

import re
import unicodedata

from ..papers import Block

LINE_END_HYPHEN = "\ufffe"  # What PDFium puts in place of one, and of the line break after it.
LIGATURE = re.compile("[\ufb00-\ufb06]")
# Text copied from a PDF has "- " there, but so has "pre- and post-war".
BROKEN_WORD = re.compile(
    rf"\b(\w+)(?:{LINE_END_HYPHEN}\s*|- (?!(?:and|n?or|to|vs)\b)(?=[a-z]))(\w+)"
)


def mend_words(blocks: list[Block]) -> list[Block]:
    """Undo ligatures and end-of-line hyphens, but keep the hyphen of "long-range"."""
    texts = [LIGATURE.sub(lambda m: unicodedata.normalize("NFKC", m[0]), t) for _, t in blocks]
    words = set(re.findall(r"\w+", BROKEN_WORD.sub(" ", "\n".join(texts).lower())))

    def mend(match: re.Match[str]) -> str:
        head, tail = match.groups()
        is_compound = (head + tail).lower() not in words and {head.lower(), tail.lower()} <= words
        return f"{head}-{tail}" if is_compound or head[-1].isdigit() else head + tail

    return [
        (kind, BROKEN_WORD.sub(mend, text).replace(LINE_END_HYPHEN, "-"))
        for (kind, _), text in zip(blocks, texts, strict=True)
    ]
