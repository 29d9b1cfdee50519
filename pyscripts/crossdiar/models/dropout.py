"""Dropout that is cheap on a CPU, where drawing a number for each activation takes longer than the layer."""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

_OFFSETS = 1 << 20


@lru_cache(maxsize=8)
def _mask_pool(rate: float, size: int, dtype: torch.dtype) -> Tensor:
    kept = np.random.default_rng(0).random(size + _OFFSETS, np.float32) >= rate
    return torch.from_numpy(kept).to(dtype) / (1 - rate)


class Dropout(nn.Dropout):
    """On a CPU, each mask is a window at a random place in one long sequence of independent draws."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and self.p and input.is_cpu):
            return F.dropout(input, self.p, self.training)
        pool = _mask_pool(self.p, 1 << input.numel().bit_length(), input.dtype)
        start = int(torch.randint(_OFFSETS, ()))
        return input * pool[start : start + input.numel()].view(input.shape)
