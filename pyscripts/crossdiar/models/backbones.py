"""The frame-level halves of the speaker models, as stages between which adapters can stand.

Features are batch by time, with channels last. `lengths` is None where nothing is padded; padding is zeroed before each
convolution, so that an item gives the same result alone and in a batch.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.compute import product_dtype
from crossdiar.models.eend import valid_frames

Between = Callable[[int, Tensor], Tensor]  # takes the number of a place in `Backbone.places`, and the features there


class Backbone(nn.Module):
    stride: int  # Fbank frames to one of the output
    output_size: int
    places: list[tuple[int, int]]  # the frequency bins and the channels at each place for an adapter


class FrameNorm(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).view(input.shape)


def _without_padding(features: Tensor, lengths: Tensor | None) -> Tensor:
    if lengths is None:
        return features
    valid = valid_frames(lengths, features.shape[1]).to(features.dtype)
    return features * valid.view(*valid.shape, *[1] * (features.ndim - 2))


def _halved(lengths: Tensor | None) -> Tensor | None:
    return None if lengths is None else (lengths + 1) // 2


class TdnnLayer(nn.Module):
    """A convolution over time, as one matrix product: on a CPU that is twice as quick."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.shifts, self.stride = range(0, kernel * dilation, dilation), stride
        self.linear, self.norm = nn.Linear(kernel * inputs, outputs), FrameNorm(outputs)

    def forward(self, frames: Tensor, lengths: Tensor | None) -> Tensor:
        reach, count = self.shifts[-1] // 2, frames.shape[1]
        padded = F.pad(_without_padding(frames, lengths).to(product_dtype(frames)), (0, 0, reach, reach))
        context = torch.cat([padded[:, shift : shift + count : self.stride] for shift in self.shifts], dim=2)
        return self.norm(self.linear(context).relu())


class Tdnn(Backbone):
    """For CPUs: it drops to 25 frames a second at once, and all its blocks' outputs are pooled.

    Only its input has a frequency axis, so that is where its one adapter per frequency stands.
    """

    DILATIONS = (1, 2, 3)

    def __init__(self, num_bins: int, channels: int) -> None:
        super().__init__()
        self.stride, self.output_size = 4, 5 * channels // 2
        self.places = [(num_bins, 0), *[(0, channels)] * (1 + len(self.DILATIONS))]
        self.first = TdnnLayer(num_bins, channels, 5, stride=2)
        self.second = TdnnLayer(channels, channels, 3, stride=2)
        self.blocks = nn.ModuleList(TdnnLayer(channels, channels, 3, dilation=step) for step in self.DILATIONS)
        self.mixers = nn.ModuleList(nn.Linear(channels, channels) for _ in self.DILATIONS)
        self.join = nn.Linear(len(self.DILATIONS) * channels, self.output_size)

    def forward(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        frames = self.first(between(0, features), lengths)
        frames = between(1, self.second(frames, lengths := _halved(lengths)))
        lengths, outputs = _halved(lengths), []
        for place, (block, mixer) in enumerate(zip(self.blocks, self.mixers, strict=True), 2):
            outputs.append(frames := between(place, frames + mixer(block(frames, lengths))))
        return self.join(torch.cat(outputs, dim=2)).relu()


class Conv(nn.Conv2d):
    """Over batch, time, frequency and channels."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, bias=False)

    def over(self, maps: Tensor, lengths: Tensor | None) -> Tensor:
        return self(_without_padding(maps, lengths).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first, self.first_norm = Conv(inputs, outputs, 3, stride), FrameNorm(outputs)
        self.second, self.second_norm = Conv(outputs, outputs, 3), FrameNorm(outputs)
        self.shortcut = Conv(inputs, outputs, 1, stride) if stride > 1 else None
        self.shortcut_norm = FrameNorm(outputs) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor | None]:
        hidden = self.first_norm(self.first.over(maps, lengths)).relu()
        if self.shortcut:
            maps, lengths = self.shortcut_norm(self.shortcut.over(maps, None)), _halved(lengths)
        return F.relu(maps + self.second_norm(self.second.over(hidden, lengths))), lengths


class ResNet34(Backbone):
    DEPTHS = (3, 4, 6, 3)

    def __init__(self, num_bins: int, channels: int) -> None:
        super().__init__()
        self.stride = 8
        self.places = [(-(-num_bins // 2**stage), channels * 2**stage) for stage in range(len(self.DEPTHS))]
        self.output_size = self.places[-1][0] * self.places[-1][1]
        self.first, self.norm = Conv(1, channels, 3), FrameNorm(channels)
        self.stages = nn.ModuleList()
        for depth, (_, width) in zip(self.DEPTHS, self.places, strict=True):
            opening = ResidualBlock(width // 2, width, 2) if width > channels else ResidualBlock(width, width, 1)
            self.stages.append(nn.ModuleList([opening, *(ResidualBlock(width, width, 1) for _ in range(depth - 1))]))

    def forward(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        maps = self.norm(self.first.over(features[..., None], lengths)).relu()
        for place, stage in enumerate(self.stages):
            for block in stage.children():
                maps, lengths = block(maps, lengths)
            maps = between(place, maps)
        return maps.flatten(2)
