"""What the encoder reads: `[CLS] where the sentence stands [SEP] the sentence [SEP]`."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from ..papers import CITATION, Paper, Sentence
from .structure import Place, locate

MAX_TOKENS = 80
MAX_HEADING_WORDS = 6
TOKENS_IN_BATCH = 768

Scores = NDArray[np.float64]
Batch = dict[str, NDArray[np.int64]]


def encode(tokenizer: Tokenizer, paper: Paper) -> list[Encoding]:
    """Tokenise every sentence of a paper."""
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)  # SciBERT's own files name no limit.
    return tokenizer.encode_batch(
        [
            # NCG has lost its citations. Blanks of the same length keep the words' offsets true.
            (_describe(sentence, place), CITATION.sub(lambda m: " " * len(m[0]), sentence.text))
            for sentence, place in zip(paper.sentences, locate(paper), strict=True)
        ]
    )


def pad(encodings: Sequence[Encoding]) -> Batch:
    """The encoder's inputs, as long as the longest sentence."""
    inputs = np.zeros((3, len(encodings), max(map(len, encodings))), np.int64)
    for row, encoding in enumerate(encodings):
        inputs[:, row, : len(encoding)] = encoding.ids, encoding.type_ids, encoding.attention_mask
    return dict(zip(("ids", "segments", "mask"), inputs, strict=True))


def score_by_length(encodings: Sequence[Encoding], score: Callable[[Batch], Scores]) -> Scores:
    """Score sentences in batches of similar length, so that next to no work goes on padding."""
    scores = np.zeros(len(encodings))
    waiting = sorted(range(len(encodings)), key=lambda index: len(encodings[index]))
    while waiting:
        size = TOKENS_IN_BATCH // len(encodings[waiting[-1]])
        batch = waiting[-size:]
        scores[batch] = score(pad([encodings[index] for index in batch]))
        del waiting[-size:]
    return scores


def _describe(sentence: Sentence, place: Place) -> str:
    part = "title" if sentence.kind == "title" else place.part
    heading = " ".join(sentence.section.lower().split()[:MAX_HEADING_WORDS])
    if sentence.kind == "heading":
        heading = "heading"
    tenth_of_paper, fifth_of_part = int(place.in_paper * 10), "abcde"[int(place.in_part * 5)]
    return f"{part} {tenth_of_paper} {fifth_of_part} {heading if heading != part else ''}"
