"""Temporal pooling: from frames to one vector a segment. Padding gets no weight."""

import torch
from torch import Tensor, nn

from crossdiar.config import PoolingName

ATTENTION_SIZE = 128
MOST_HEADS = 8


class Pooling(nn.Module):
    """A weighted mean and standard deviation (the paper's eq. 8 to 11).

    `mean` and `statistics` weigh frames alike, `attentive` learns one weight a frame, and `multi-head` learns one
    for each group of channels.
    """

    def __init__(self, name: PoolingName, size: int) -> None:
        super().__init__()
        self.with_deviation = name != "mean"
        self.output_size = 2 * size if self.with_deviation else size
        self.heads = next(n for n in range(MOST_HEADS, 0, -1) if size % n == 0) if name == "multi-head" else 1
        self.attention = None
        if name in ("attentive", "multi-head"):
            # Eq. 8's last offset cancels in the softmax.
            scores = nn.Linear(ATTENTION_SIZE, self.heads, bias=False)
            self.attention = nn.Sequential(nn.Linear(size, ATTENTION_SIZE), nn.Tanh(), scores)

    def forward(self, frames: Tensor, valid: Tensor) -> Tensor:
        scores = self.attention(frames) if self.attention else frames.new_zeros(*valid.shape, 1)
        weights = scores.float().masked_fill(~valid[:, :, None], -torch.inf).softmax(1)[..., None]
        groups = frames.float().unflatten(2, (self.heads, -1))
        mean = (weights * groups).sum(1, keepdim=True)
        if not self.with_deviation:
            return mean.flatten(1)
        variance = (weights * (groups - mean).square()).sum(1)
        return torch.cat([mean.flatten(1), variance.clamp_min(1e-6).sqrt().flatten(1)], dim=1)
