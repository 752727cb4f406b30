"""Splits prose into sentences."""

import re
import unicodedata
from collections.abc import Iterator

from great_ai.utilities.extras import import_from_text_extra

_TERMINATED = re.compile(r"""[.!?\u2026\u3002\uff01\uff1f]["'\u2019\u201d\xbb)\]]*+ ?$""")
_LONGEST_ENDING = 8
# An empty line, or a Chinese or Japanese sentence's end, which no space follows.
_CERTAIN_BREAK = re.compile(r"\n[^\S\n]*+\n|(?<=[\u3002\uff01\uff1f])(?=\w)")
# Marks that belong to a word or a number, as in "don't" and "3.5", are not candidates.
_PUNCTUATION_CANDIDATE = re.compile(r"(?!(?<=\w)['\u2019]\w|(?<=\d)[.,]\d)(?:[^\w\s]|_)")


def get_sentences(
    text: str,
    ignore_partial: bool = False,
    true_case: bool = False,
    remove_punctuation: bool = False,
) -> list[str]:
    """Split text into sentences, in time linear in its length. Needs the `text` extra.

    An empty line ends a sentence; a single line break is a space.

    Examples:
        >>> get_sentences("Dr. Lee agrees (see Fig. 2). So do we! And then", ignore_partial=True)
        ['Dr. Lee agrees (see Fig. 2).', 'So do we!']

    Args:
        text: What to split.
        ignore_partial: Keep only sentences that are capitalised and terminated.
        true_case: Lower each sentence's first letter.
        remove_punctuation: Drop punctuation, except inside words like `don't` and numbers.
    """
    sentences = []
    for sentence in _split(text):
        start = next((at for at, each in enumerate(sentence) if each.isalnum()), 0)
        first = sentence[start]
        is_capitalised = first.isalpha() and not first.islower()
        if ignore_partial and not (is_capitalised and _TERMINATED.search(sentence)):
            continue
        if true_case:
            sentence = sentence[:start] + first.lower() + sentence[start + 1 :]
        if remove_punctuation:
            sentence = " ".join(_PUNCTUATION_CANDIDATE.sub(_blank_punctuation, sentence).split())
        if sentence:
            sentences.append(sentence)
    return sentences


def _split(text: str) -> Iterator[str]:
    segmenter = import_from_text_extra("syntok.segmenter")
    tokenizer = import_from_text_extra("syntok.tokenizer").Tokenizer(replace_not_contraction=False)
    for paragraph in _CERTAIN_BREAK.split(text):
        line = " ".join(paragraph.split())
        start = 0
        for tokens in segmenter.segment(tokenizer.tokenize(line)):
            end = tokens[0].offset
            # syntok also cuts before some brackets, in the middle of a sentence.
            if _TERMINATED.search(line, max(start, end - _LONGEST_ENDING), end):
                yield line[start:end].strip()
                start = end
        if line[start:]:
            yield line[start:]


def _blank_punctuation(mark: re.Match[str]) -> str:
    return " " if unicodedata.category(mark[0]).startswith("P") else mark[0]
