"""The paper's multi-scale self-attention encoder, with its five kinds of dropout."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..settings import LONGEST_PHRASE, NetworkSettings

_BATCHES_THAT_LOSE_TOKENS = 0.5
_TOKEN_DROPOUT = 0.2
_SHORTEST_TO_LOSE_TOKENS = 3
_HEAD_DROPOUT = 0.25
_DROPOUT = 0.1  # of Q, K and V, of scores, and of features


class MultiScaleBlock(nn.Module):
    """Self-attention whose heads each see their own window, then a feed-forward layer."""

    windows: Tensor

    def __init__(self, size: int, hidden_size: int, scales: tuple[int, ...]) -> None:
        super().__init__()
        self.heads, self.head_size = len(scales), math.ceil(size / len(scales))
        self.project = nn.Linear(size, 3 * self.heads * self.head_size)
        self.merge = nn.Linear(self.heads * self.head_size, size)
        self.feed_forward = nn.Sequential(
            nn.Linear(size, hidden_size),
            nn.GELU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(hidden_size, size),
        )
        self.attention_norm, self.output_norm = nn.LayerNorm(size), nn.LayerNorm(size)
        self.dropout = nn.Dropout(_DROPOUT)
        self.head_dropout = nn.Dropout2d(_HEAD_DROPOUT)
        places = torch.arange(LONGEST_PHRASE)
        windows = (places - places[:, None]).abs() <= torch.tensor(scales)[:, None, None]
        self.register_buffer("windows", windows, persistent=False)

    def forward(self, tokens: Tensor, present: Tensor) -> Tensor:
        """Update `tokens`: a row for each true cell of `present`, which is phrases by places."""
        count, length = present.shape
        projected = self.dropout(self.project(tokens))
        padded = projected.new_zeros(count, length, projected.shape[1])
        padded[present] = projected
        query, key, value = padded.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)

        scores = self.dropout(query @ key.mT) / math.sqrt(self.head_size)
        visible = self.windows[:, :length, :length] & present[:, None, None, :]
        weights = scores.masked_fill(~visible, torch.finfo(scores.dtype).min).softmax(dim=-1)
        heads = self.head_dropout(weights @ value).transpose(1, 2).flatten(2)[present]

        tokens = self.attention_norm(tokens + self.merge(heads))
        output: Tensor = self.output_norm(tokens + self.feed_forward(tokens))
        return output


class Mssa(nn.Module):
    """Stacked blocks, a sum over the square root of the length, and three output layers."""

    def __init__(self, word_size: int, settings: NetworkSettings) -> None:
        super().__init__()
        width = settings.filters
        self.blocks = nn.ModuleList(
            MultiScaleBlock(word_size, width, scales) for scales in settings.scales
        )
        self.hidden = nn.ModuleList([nn.Linear(word_size, width), nn.Linear(width, width)])
        self.output = nn.Linear(width, settings.concept_size)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, words: Tensor, phrases: Tensor) -> Tensor:
        """A unit vector for each phrase."""
        present = phrases > 0
        if self.training and torch.rand(()) < _BATCHES_THAT_LOSE_TOKENS:
            present = drop_tokens(present)
        tokens = words[phrases[present]]
        for block in self.blocks:
            tokens = block(tokens, present)

        owners = present.nonzero()[:, 0]
        sums = tokens.new_zeros(len(phrases), tokens.shape[1]).index_add(0, owners, tokens)
        features = sums / present.sum(dim=1, keepdim=True).sqrt()
        for layer in self.hidden:
            features = functional.normalize(self.dropout(functional.gelu(layer(features))))
            # Back to unit variance, which the next layer's initial weights expect.
            features = features * math.sqrt(features.shape[1])
        return functional.normalize(self.output(features))


def drop_tokens(present: Tensor) -> Tensor:
    """Hide whole tokens at random, but spare short phrases and never empty one."""
    kept = present & (torch.rand(present.shape, device=present.device) >= _TOKEN_DROPOUT)
    spared = (present.sum(dim=1) < _SHORTEST_TO_LOSE_TOKENS) | ~kept.any(dim=1)
    return torch.where(spared[:, None], present, kept)
