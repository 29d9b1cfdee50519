"""BSAC-EEND from stock PyTorch layers, written the obvious way: the baseline for speed, and the tests' reference."""

import itertools
from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# The names of the same weights in crossdiar's model, and here.
_RENAMED = {
    "subsampler.first.pointwise": "convolutions.0",
    "subsampler.first.depthwise": "convolutions.1",
    "subsampler.second.pointwise": "convolutions.3",
    "subsampler.second.depthwise": "convolutions.4",
    "subsampler.project": "project",
    "attention.norm": "attention_norm",
    "attention.project_in.": "attention.in_proj_",
    "attention.project_out": "attention.out_proj",
    "convolution.": "",
}


def _feed_forward(width: int, hidden: int, dropout: float) -> nn.Sequential:
    layers = nn.Linear(width, hidden), nn.SiLU(), nn.Dropout(dropout), nn.Linear(hidden, width), nn.Dropout(dropout)
    return nn.Sequential(nn.LayerNorm(width), *layers)


class _Block(nn.Module):
    def __init__(self, width: int, heads: int, feed_forward: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.feed_forward_in = _feed_forward(width, feed_forward, dropout)
        self.attention_norm = nn.LayerNorm(width)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.norm_in = nn.LayerNorm(width)
        self.project_in = nn.Conv1d(width, 2 * width, 1)
        self.depthwise = nn.Conv1d(width, width, kernel, padding=kernel // 2, groups=width)
        self.norm_out = nn.LayerNorm(width)
        self.project_out = nn.Conv1d(width, width, 1)
        self.feed_forward_out = _feed_forward(width, feed_forward, dropout)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        x = x + 0.5 * self.feed_forward_in(x)
        normed = self.attention_norm(x)
        x = x + self.dropout(self.attention(normed, normed, normed, need_weights=False)[0])
        mixed = self.depthwise(F.glu(self.project_in(self.norm_in(x).mT), dim=1))
        x = x + self.dropout(self.project_out(F.silu(self.norm_out(mixed.mT)).mT).mT)
        return self.norm(x + 0.5 * self.feed_forward_out(x))


class StockEend(nn.Module):
    def __init__(self, num_speakers: int, channels: int, blocks: int, num_bins: int = 80, **block: float) -> None:
        super().__init__()
        width = int(block["width"])
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, channels, 1, bias=False),
            nn.Conv2d(channels, channels, (3, 3), (2, 2), (1, 1), groups=channels),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 1, bias=False),
            nn.Conv2d(channels, channels, (7, 7), (5, 2), (1, 3), groups=channels),
            nn.ReLU(),
        )
        self.project = nn.Linear(channels * num_bins // 4, width)
        self.blocks = nn.ModuleList(_Block(**block) for _ in range(blocks))  # type: ignore[arg-type]
        self.norm = nn.LayerNorm(blocks * width)
        self.head = nn.Linear(blocks * width, num_speakers)

    def forward(self, features: Tensor) -> Tensor:
        features = features.clamp_min(-2)
        x = self.convolutions((features - features.mean(1, keepdim=True))[:, None])
        x = self.project(x.transpose(1, 2).flatten(2))
        outputs = []
        for block in self.blocks:
            x = block(x)
            outputs.append(x)
        return self.head(self.norm(torch.cat(outputs, dim=2)))

    def copy_weights(self, weights: Mapping[str, Tensor]) -> None:
        own = self.state_dict()
        self.load_state_dict(
            {stock_name(name): value.view_as(own[stock_name(name)]) for name, value in weights.items()}
        )


def stock_name(name: str) -> str:
    for ours, stock in _RENAMED.items():
        name = name.replace(ours, stock)
    return name


def stock_loss(logits: Tensor, labels: Tensor) -> Tensor:
    orders = itertools.permutations(range(labels.shape[2]))
    losses = [F.binary_cross_entropy_with_logits(logits, labels[:, :, order], reduction="none") for order in orders]
    return torch.stack(losses).mean((2, 3)).amin(0).mean()


def stock_step(model: nn.Module, optimizer: torch.optim.Optimizer, features: Tensor, labels: Tensor) -> None:
    optimizer.zero_grad()
    stock_loss(model(features), labels).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 5)
    optimizer.step()
