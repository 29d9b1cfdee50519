"""Dropout that is cheap on a CPU, where drawing a number for each activation takes longer than the layer."""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_OFFSETS = 1 << 20


@lru_cache(maxsize=16)
def _mask_pool(rate: float, scale: float, size: int, dtype: torch.dtype) -> Tensor:
    kept = np.random.default_rng(0).random(size + _OFFSETS, np.float32) >= rate
    return torch.from_numpy(kept).to(dtype) * (scale / (1 - rate))


class Dropout(nn.Dropout):
    """On a CPU, each mask is a window at a random place in one long sequence of independent draws."""

    def forward(self, input: Tensor) -> Tensor:
        """It may overwrite its input."""
        mask = self._cheap_mask(input, 1)
        return F.dropout(input, self.p, self.training) if mask is None else input.mul_(mask)

    def add(self, residual: Tensor, branch: Tensor, scale: float = 1) -> Tensor:
        """`residual + scale * dropout(branch)`, in one pass over memory."""
        mask = self._cheap_mask(branch, scale)
        return residual.add(self(branch), alpha=scale) if mask is None else residual.addcmul(branch, mask)

    def _cheap_mask(self, like: Tensor, scale: float) -> Tensor | None:
        if not (self.training and self.p and like.is_cpu):
            return None
        pool = _mask_pool(self.p, scale, 1 << like.numel().bit_length(), like.dtype)
        start = int(torch.randint(_OFFSETS, ()))
        return pool[start : start + like.numel()].view(like.shape)
