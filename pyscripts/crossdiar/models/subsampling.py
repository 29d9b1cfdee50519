"""Two blueprint separable convolutions, which turn ten Fbank frames into one.

Each is a 1x1 convolution and then a depthwise one; CB-EEND has them the other way round. They are computed as matrix
products, because the backward pass of PyTorch's strided depthwise convolution costs more than the rest of the model.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.compute import product_dtype
from crossdiar.models.frames import SUBSAMPLING
from crossdiar.models.linear import Linear, mix_channels


def subsampled[Count: (int, Tensor)](frames: Count) -> Count:
    return (frames + SUBSAMPLING - 1) // SUBSAMPLING


class SeparableConv(nn.Module):
    """Holds the weights of one separable convolution, in PyTorch's own shapes and initial values."""

    def __init__(self, inputs: int, channels: int, kernel: int, stride: tuple[int, int], depthwise_first: bool) -> None:
        super().__init__()
        own, padding = inputs if depthwise_first else channels, (1, kernel // 2)
        self.pointwise = nn.Conv2d(inputs, channels, 1, bias=depthwise_first)
        self.depthwise = nn.Conv2d(own, own, kernel, stride, padding, groups=own, bias=not depthwise_first)

    @property
    def bias(self) -> Tensor:
        """Of whichever comes last."""
        return next(layer.bias for layer in (self.pointwise, self.depthwise) if layer.bias is not None)


class Subsampler(nn.Module):
    """BSConv (3x3, stride 2x2), ReLU, BSConv (7x7, stride 5x2), ReLU, and a projection to the encoder's width."""

    tap_of_bin: Tensor

    def __init__(self, num_bins: int, channels: int, width: int, depthwise_first: bool = False) -> None:
        super().__init__()
        self.depthwise_first = depthwise_first
        self.first = SeparableConv(1, channels, 3, (2, 2), depthwise_first)
        self.second = SeparableConv(channels, channels, 7, (5, 2), depthwise_first)
        self.project = Linear(channels * num_bins // 4, width)
        # tap_of_bin[k, i, o] is 1 where tap k of the second kernel joins input bin i to output bin o.
        taps, inputs, outputs = torch.arange(7), torch.arange(num_bins // 2), torch.arange(num_bins // 4)
        joined = inputs[:, None] == 2 * outputs + taps[:, None, None] - 3
        self.register_buffer("tap_of_bin", joined.float(), persistent=False)

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """Batch by frames by bins, zero beyond `lengths`, to batch by frames / 10 by width."""
        batch, frames, _ = features.shape
        outputs = subsampled(frames)
        first, second = self.first, self.second

        # With one input channel, the 1x1 convolution only scales each depthwise kernel.
        kernels = (first.pointwise.weight * first.depthwise.weight).flatten(1)
        if torch.compiler.is_exporting():
            return self._by_convolutions(F.pad(features, (0, 0, 0, outputs * SUBSAMPLING - frames)), kernels)
        kernels = torch.cat([kernels, first.bias[:, None]], dim=1)
        hidden = mix_channels(kernels, _patches(features, lengths, outputs)).relu_()
        if not self.depthwise_first:
            hidden = mix_channels(second.pointwise.weight.flatten(1), hidden)

        # An output sees its own five rows and the first two of the next five. Along frequency, the kernel is a band
        # matrix; those of the two parts are stacked, so that one product serves both.
        channels, (_, bins, output_bins) = len(hidden), self.tap_of_bin.shape
        rows = F.pad(second.depthwise.weight[:, 0], (0, 0, 0, 3)).view(channels, 2, 5, 7)
        bands = torch.einsum("cprk,kio->cpori", rows, self.tap_of_bin).reshape(channels, 2 * output_bins, 5 * bins)
        hidden = _BandProduct.apply(bands, hidden.view(channels, -1, 5 * bins))
        if self.depthwise_first:
            hidden = (second.pointwise.weight.flatten(1) @ hidden.flatten(1)).view(hidden.shape)
        hidden = (hidden + second.bias[:, None, None].to(hidden.dtype)).relu_()
        return self.project(hidden.flatten(0, 1).T).view(batch, outputs + 1, -1)[:, :-1].contiguous()

    def _by_convolutions(self, features: Tensor, kernels: Tensor) -> Tensor:
        """For BSAC-EEND's exported graph: onnxruntime's convolutions are several times as quick as the products."""
        maps = F.conv2d(features[:, None], kernels.view(-1, 1, 3, 3), self.first.bias, stride=2, padding=1).relu()
        return self.project(self.second.depthwise(self.second.pointwise(maps)).relu().transpose(1, 2).flatten(2))


class _BandProduct(torch.autograd.Function):
    """Channels by bins by groups of rows: each group's own part, plus the next group's part.

    Autograd would return the large gradient transposed, and then have to copy it.
    """

    @staticmethod
    def forward(ctx: Any, bands: Tensor, groups: Tensor) -> Tensor:
        ctx.save_for_backward(bands, groups)
        own, next_ = (bands @ groups.mT).chunk(2, dim=1)
        total = own.clone(memory_format=torch.contiguous_format)
        total[:, :, :-1] += next_[:, :, 1:]
        return total

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        bands, groups = ctx.saved_tensors
        own = gradients[0].contiguous()
        both = torch.cat([own, F.pad(own[:, :, :-1], (1, 0))], dim=1)
        return both @ groups, both.mT @ bands


def _patches(features: Tensor, lengths: Tensor, outputs: int) -> Tensor:
    """The nine inputs of each position of the first convolution, and a tenth that carries its bias.

    Rows run from one before the audio, in whole groups of five. Those outside an item's own length are all zero, bias
    included, which is what the second convolution's padding would be if the item stood alone.
    """
    batch, frames, bins = features.shape
    rows = 5 * (outputs + 1)
    dtype = product_dtype(features)
    padded = F.pad(features.to(dtype), (1, 1, 3, 2 * rows - frames - 2))
    patches = padded.new_ones(10, batch, rows, bins // 2)
    patches[:9].view(3, 3, batch, rows, -1).copy_(padded.unfold(1, 3, 2).unfold(2, 3, 2).permute(3, 4, 0, 1, 2))
    row = torch.arange(-1, rows - 1, device=features.device)
    inside = (row >= 0) & (row < 5 * subsampled(lengths)[:, None])
    return patches.mul_(inside[:, :, None].to(dtype)).flatten(1)
