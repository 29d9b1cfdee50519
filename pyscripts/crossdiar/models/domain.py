"""The adversary of DANN: it tells the domains apart, and through it the encoder learns to make that hard."""

from typing import Any

import torch
from torch import Tensor, nn

from crossdiar.config import PoolingName
from crossdiar.models.pooling import Pooling

HIDDEN_SIZE = 1024
NUM_DOMAINS = 2


class ReverseGradient(torch.autograd.Function):
    """The identity going forward, and its negative going back (the paper's eq. 17 and 18)."""

    @staticmethod
    def forward(ctx: Any, frames: Tensor) -> Tensor:
        return frames.view_as(frames)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        return -gradients[0]


class DomainHead(nn.Module):
    def __init__(self, pooling: PoolingName, size: int) -> None:
        super().__init__()
        self.pooling = Pooling(pooling, size)
        hidden = nn.Linear(self.pooling.output_size, HIDDEN_SIZE)
        self.classifier = nn.Sequential(hidden, nn.ReLU(), nn.Linear(HIDDEN_SIZE, NUM_DOMAINS))

    def forward(self, frames: Tensor, valid: Tensor) -> Tensor:
        """One decision a segment, as logits."""
        return self.classifier(self.pooling(ReverseGradient.apply(frames), valid))
