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
        """(batch, time, size), and which frames are not padding, (batch, time) -> (batch, output size)."""
        scores = self.attention(frames) if self.attention else frames.new_zeros(*frames.shape[:2], 1)
        with torch.autocast(frames.device.type, enabled=False):
            shares = (scores.float().mT[:, :, None] + valid.float().clamp_min(1e-30).log()[:, None, None]).softmax(3)
            groups = frames.float().unflatten(2, (self.heads, -1)).transpose(1, 2)
            moments = [shares @ groups]
            if self.with_deviation:
                moments.append((shares @ groups.square() - moments[0].square()).clamp_min(1e-6).sqrt())
        return torch.cat([moment.flatten(1) for moment in moments], dim=1)
