"""The paper's convolutional phrase encoders.

An encoder takes a table of word vectors and each phrase's rows in it; row 0 is padding.
"""

from torch import Tensor, nn
from torch.nn import functional

from ..settings import NetworkSettings


class Ncr(nn.Module):
    """A width-1 convolution, max-pooling, a dense layer and L2 normalisation."""

    def __init__(self, word_size: int, settings: NetworkSettings) -> None:
        super().__init__()
        # At width 1 a convolution is a linear map of each word, so it runs once on the table.
        self.convolution = nn.Linear(word_size, settings.filters)
        self.output = nn.Linear(settings.filters, settings.concept_size)

    def forward(self, words: Tensor, phrases: Tensor) -> Tensor:
        """A unit vector for each phrase."""
        maps = functional.relu(self.convolution(words))
        return functional.normalize(self.output(self._pool(maps, phrases)))

    def _pool(self, maps: Tensor, phrases: Tensor) -> Tensor:
        return functional.embedding_bag(phrases, maps, mode="max", padding_idx=0)


class Sae(Ncr):
    """`Ncr`, with each pooled map scaled by squeeze-and-excite."""

    def __init__(self, word_size: int, settings: NetworkSettings) -> None:
        super().__init__(word_size, settings)
        squeezed = max(1, settings.filters // settings.compression)
        self.excite = nn.Sequential(
            nn.Linear(settings.filters, squeezed),
            nn.ReLU(),
            nn.Linear(squeezed, settings.filters),
            nn.Sigmoid(),
        )

    def _pool(self, maps: Tensor, phrases: Tensor) -> Tensor:
        means = functional.embedding_bag(phrases, maps, mode="mean", padding_idx=0)
        weights: Tensor = self.excite(means)
        return super()._pool(maps, phrases) * weights
