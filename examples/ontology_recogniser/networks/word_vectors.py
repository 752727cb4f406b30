"""Word vectors from a frozen Hugging Face encoder.

Each word is encoded alone. One vector then serves every n-gram that holds the word, which is
what makes training and recognition quick on a CPU.
"""

from collections import ChainMap
from collections.abc import Sequence

import torch
from torch import Tensor

from ..files import InputError

_WORDS_A_BATCH = 256
_PIECES_A_WORD = 16
_MOST_CACHED_WORDS = 100_000


class WordVectors:
    """Encodes words, and remembers a bounded number of them."""

    def __init__(self, model_name: str, device: str = "cpu") -> None:
        from transformers import AutoModel, AutoTokenizer  # takes seconds to import

        try:
            self._tokenizer = AutoTokenizer.from_pretrained(model_name)
            self._model = AutoModel.from_pretrained(model_name).float().eval().to(device)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load the word model {model_name}. Give the name of a Hugging Face"
                f" encoder that this machine can download, or its folder. ({error})"
            ) from error
        self.size: int = self._model.config.hidden_size
        self.cache: dict[str, Tensor] = {}

    def common_words(self, count: int | None = None) -> list[str]:
        """Whole words from the head of the encoder's vocabulary: a sample of everyday language."""
        ranks = self._tokenizer.get_vocab()
        words = sorted(
            (word for word in ranks if word.isascii() and word.isalnum()), key=ranks.__getitem__
        )
        return [word.lower() for word in words[:count]]

    def __call__(self, words: Sequence[str]) -> Tensor:
        """A row for each word."""
        fresh = self._encode([word for word in dict.fromkeys(words) if word not in self.cache])
        if len(self.cache) < _MOST_CACHED_WORDS:
            self.cache |= fresh
        vectors = ChainMap(self.cache, fresh)
        return torch.stack([vectors[word] for word in words]).float()

    @torch.no_grad()
    def _encode(self, words: list[str]) -> dict[str, Tensor]:
        vectors: dict[str, Tensor] = {}
        words = sorted(words, key=len)  # words of like length need little padding
        for start in range(0, len(words), _WORDS_A_BATCH):
            batch = words[start : start + _WORDS_A_BATCH]
            pieces = self._tokenizer(
                batch, padding=True, truncation=True, max_length=_PIECES_A_WORD, return_tensors="pt"
            ).to(self._model.device)
            states = self._model(**pieces).last_hidden_state * pieces["attention_mask"][..., None]
            rows = torch.nn.functional.normalize(states.sum(dim=1)).half().cpu()
            vectors.update(zip(batch, rows, strict=True))
        return vectors
