"""Word vectors from a frozen Hugging Face encoder.

Each word is encoded alone. One vector then serves every n-gram that holds the word, which is
what makes training and recognition quick on a CPU.
"""

from collections import ChainMap
from collections.abc import Sequence

import torch
from torch import Tensor

from .files import InputError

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

    def common_words(self, count: int) -> list[str]:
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
        if not words:
            return {}
        pieces = self._tokenizer(words, truncation=True, max_length=_PIECES_A_WORD)["input_ids"]
        by_length: dict[int, list[int]] = {}  # equal lengths need no padding
        for index, ids in enumerate(pieces):
            by_length.setdefault(len(ids), []).append(index)

        vectors: dict[str, Tensor] = {}
        for indices in by_length.values():
            for start in range(0, len(indices), _WORDS_A_BATCH):
                batch = indices[start : start + _WORDS_A_BATCH]
                ids = torch.tensor([pieces[index] for index in batch], device=self._model.device)
                pooled = self._model(input_ids=ids).last_hidden_state.mean(dim=1)
                rows = torch.nn.functional.normalize(pooled).half().cpu()
                vectors.update(zip((words[index] for index in batch), rows, strict=True))
        return vectors
