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

FEATURE_SPREAD = 3  # nats, by which Fbank is divided on its way into a backbone

Between = Callable[[int, Tensor], Tensor]  # takes the number of a place in `Backbone.places`, and the features there


class Backbone(nn.Module):
    stride: int  # Fbank frames to one of the output
    output_size: int
    places: list[tuple[int, int]]  # the frequency bins and the channels at each place for an adapter

    def front_layers(self) -> list[nn.Module]:
        return []

    def front(self, features: Tensor, lengths: Tensor | None) -> Tensor:
        """The layers before the first adapter, where they cost enough to be worth caching."""
        return features

    def rest(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        raise NotImplementedError

    def forward(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        """(batch, frames, bins) -> (batch, frames / stride, output_size)."""
        return self.rest(self.front(features, lengths), lengths, between)


class FrameNorm(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, -2)).view(input.shape)


def without_padding(features: Tensor, lengths: Tensor | None) -> Tensor:
    if lengths is None:
        return features
    valid = valid_frames(lengths, features.shape[1]).to(features.dtype)
    return features * valid.view(*valid.shape, *[1] * (features.ndim - 2))


def halved(lengths: Tensor | None) -> Tensor | None:
    return None if lengths is None else (lengths + 1) // 2


class TdnnLayer(nn.Module):
    """A convolution over time, as one matrix product: on a CPU that is twice as quick."""

    def __init__(self, inputs: int, outputs: int, kernel: int, dilation: int = 1) -> None:
        super().__init__()
        self.shifts = range(0, kernel * dilation, dilation)
        self.linear, self.norm = nn.Linear(kernel * inputs, outputs), FrameNorm(outputs)

    def forward(self, frames: Tensor, lengths: Tensor | None) -> Tensor:
        if reach := self.shifts[-1] // 2:
            padded = F.pad(without_padding(frames, lengths).to(product_dtype(frames)), (0, 0, reach, reach))
            frames = torch.cat([padded[:, shift : shift + frames.shape[1]] for shift in self.shifts], dim=2)
        return self.norm(self.linear(frames).relu())


class Conv(nn.Conv2d):
    """`over` takes and gives (batch, frames, bins, channels)."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int | tuple[int, int] = 1, bias: bool = False
    ) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, bias=bias)

    def over(self, maps: Tensor, lengths: Tensor | None) -> Tensor:
        return self(without_padding(maps, lengths).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


class Tdnn(Backbone):
    """For CPUs. Two thin convolutions over time and frequency bring it to 25 frames a second, and the outputs of all
    its blocks are pooled.
    """

    PATCH, MAPS, DILATIONS = 5, 16, (1, 2, 3)

    def __init__(self, num_bins: int, channels: int) -> None:
        super().__init__()
        bins = -(-num_bins // 4)
        self.stride, self.output_size = 4, 5 * channels // 2
        self.places = [(num_bins, 0), (bins, 2 * self.MAPS), *[(0, channels)] * len(self.DILATIONS)]
        self.first = nn.Linear(self.PATCH**2, self.MAPS)
        self.second = Conv(self.MAPS, 2 * self.MAPS, 3, stride=2, bias=True)
        self.flatten = TdnnLayer(bins * 2 * self.MAPS, channels, 1)
        self.blocks = nn.ModuleList(TdnnLayer(channels, channels, 3, step) for step in self.DILATIONS)
        self.mixers = nn.ModuleList(nn.Linear(channels, channels) for _ in self.DILATIONS)
        self.join = nn.Linear(len(self.DILATIONS) * channels, self.output_size)

    def rest(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        features = without_padding(between(0, features), lengths).to(product_dtype(features))
        # With both laid out channels-last, a CPU is several times as quick.
        kernels = self.first.weight.view(-1, self.PATCH, self.PATCH, 1).permute(0, 3, 1, 2)
        maps = F.conv2d(features[..., None].permute(0, 3, 1, 2), kernels, self.first.bias, 2, self.PATCH // 2)
        maps = self.second.over(maps.relu_().permute(0, 2, 3, 1), lengths := halved(lengths)).relu()
        frames, lengths, outputs = self.flatten(between(1, maps).flatten(2), None), halved(lengths), []
        for place, (block, mixer) in enumerate(zip(self.blocks, self.mixers, strict=True), 2):
            outputs.append(frames := between(place, frames + mixer(block(frames, lengths))))
        return self.join(torch.cat(outputs, dim=2)).relu()


class XVector(Backbone):
    """The frame layers of the x-vector (Snyder et al. 2018), for the clustering baseline."""

    CONTEXTS = ((5, 1), (3, 2), (3, 3), (1, 1), (1, 1))  # each layer's kernel and dilation

    def __init__(self, num_bins: int, channels: int) -> None:
        super().__init__()
        self.stride, self.output_size = 1, 1500 * channels // 512
        sizes = [num_bins, *[channels] * 4, self.output_size]
        self.places = [(0, size) for size in sizes[1:]]
        self.layers = nn.ModuleList(
            TdnnLayer(sizes[n], sizes[n + 1], *context) for n, context in enumerate(self.CONTEXTS)
        )

    def rest(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        for place, layer in enumerate(self.layers):
            features = between(place, layer(features, lengths))
        return features


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first, self.first_norm = Conv(inputs, outputs, 3, stride), FrameNorm(outputs)
        self.second, self.second_norm = Conv(outputs, outputs, 3), FrameNorm(outputs)
        # As a strided 1x1 convolution, its backward pass corrupts memory in oneDNN where the channels are few.
        self.shortcut = nn.Linear(inputs, outputs, bias=False) if stride > 1 else None
        self.shortcut_norm = FrameNorm(outputs) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor, lengths: Tensor | None) -> tuple[Tensor, Tensor | None]:
        hidden = self.first_norm(self.first.over(maps, lengths)).relu()
        if self.shortcut:
            maps, lengths = self.shortcut_norm(self.shortcut(maps[:, ::2, ::2])), halved(lengths)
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

    def rest(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        maps = self.norm(self.first.over(features[..., None], lengths)).relu()
        for place, stage in enumerate(self.stages):
            for block in stage.children():
                maps, lengths = block(maps, lengths)
            maps = between(place, maps)
        return maps.flatten(2)
