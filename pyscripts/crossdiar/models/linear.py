"""Matrix products that train nearly twice as fast in float32 on AMD's newer processors.

torch gives float32 products to MKL, which does not use AMD's AVX-512. It gives convolutions to oneDNN, which does.
"""

import sys
from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.compute import product_dtype


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if not _prefers_convolution(input, self.weight):
            return super().forward(input)
        maps = _convolve(input.reshape(1, -1, 1, self.in_features).permute(0, 3, 1, 2), self.weight, self.bias)
        return maps.permute(0, 2, 3, 1).reshape(*input.shape[:-1], self.out_features)


def mix_channels(weight: Tensor, maps: Tensor) -> Tensor:
    """(outputs, inputs), (inputs, positions) -> (outputs, positions)."""
    if _prefers_convolution(maps, weight):
        return _convolve(maps[None, :, None], weight).view(len(weight), -1)
    return weight @ maps


def _convolve(maps: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Dilation does not change a kernel of one tap, but makes torch choose oneDNN on a single thread too."""
    return F.conv2d(maps, weight[:, :, None, None], bias, dilation=2)


def _prefers_convolution(inputs: Tensor, weight: Tensor) -> bool:
    is_learning = torch.is_grad_enabled() and weight.requires_grad and not torch.compiler.is_exporting()
    return is_learning and inputs.is_cpu and product_dtype(inputs) == torch.float32 and _has_amds_avx512()


@cache
def _has_amds_avx512() -> bool:
    has_avx512 = sys.platform == "linux" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return has_avx512 and "AuthenticAMD" in Path("/proc/cpuinfo").read_text()
