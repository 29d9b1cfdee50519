"""CAM++ (Wang et al. 2023), the backbone of the large speaker model, and the way to it from 3D-Speaker's weights.

After the front end, frames are rows and channels are columns, so that most of the work is plain matrix products.
"""

import re
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from crossdiar.models.backbones import FEATURE_SPREAD, Backbone, Between, Conv, FrameNorm, halved, without_padding

MAPS, BOTTLENECK, GROWTH = 32, 128, 32
BLOCKS = ((12, 1), (24, 2), (16, 2))  # the layers and the dilation of each
CONTEXT_FRAMES = 100  # of a stretch whose mean steers the masks


def _relu(values: Tensor) -> Tensor:
    """In place. A float has the sign of its bits as an integer, and a CPU clamps those five times as fast."""
    if values.dtype != torch.bfloat16 or values.requires_grad:
        return values.relu_()
    return values.view(torch.int16).clamp_min_(0).view(values.dtype)


class _Convolution(nn.Module):
    def __init__(self, inputs: int, size: int = 3, bin_stride: int = 1) -> None:
        super().__init__()
        self.layer, self.norm = Conv(inputs, MAPS, size, (1, bin_stride)), FrameNorm(MAPS)

    def forward(self, maps: Tensor, lengths: Tensor | None) -> Tensor:
        return self.norm(self.layer.over(maps, lengths))


class _Residual(nn.Module):
    def __init__(self, bin_stride: int) -> None:
        super().__init__()
        self.first, self.second = _Convolution(MAPS, 3, bin_stride), _Convolution(MAPS)
        self.shortcut = _Convolution(MAPS, 1, bin_stride) if bin_stride > 1 else None

    def forward(self, maps: Tensor, lengths: Tensor | None) -> Tensor:
        hidden = self.second(_relu(self.first(maps, lengths)), lengths)
        return _relu(hidden.add_(self.shortcut(maps, None) if self.shortcut else maps))


class _DenseLayer(nn.Module):
    """A time-delay layer that the context masks: (batch, frames, inputs) -> (batch, frames, GROWTH)."""

    def __init__(self, inputs: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm, self.bottleneck = FrameNorm(inputs), nn.Linear(inputs, BOTTLENECK, bias=False)
        self.bottleneck_norm = FrameNorm(BOTTLENECK)
        self.taps = nn.Linear(BOTTLENECK, 3 * GROWTH, bias=False)  # for the frame before, the frame, and the one after
        self.squeeze, self.excite = nn.Linear(BOTTLENECK, BOTTLENECK // 2), nn.Linear(BOTTLENECK // 2, GROWTH)

    def forward(self, frames: Tensor, lengths: Tensor | None, context: Tensor) -> Tensor:
        hidden = without_padding(_relu(self.bottleneck_norm(self.bottleneck(_relu(self.norm(frames))))), lengths)
        before, now, after = self.taps(hidden).chunk(3, dim=2)
        outputs = now.clone()
        outputs[:, self.dilation :] += before[:, : -self.dilation]
        outputs[:, : -self.dilation] += after[:, self.dilation :]
        masks = self.excite(self.squeeze(context @ hidden).relu_()).sigmoid()  # (batch, stretches, GROWTH)
        if masks.shape[1] > 1:
            masks = masks.repeat_interleave(CONTEXT_FRAMES, 1)[:, : frames.shape[1]]
        return outputs * masks


class _DenseBlock(nn.Module):
    """Each layer sees the outputs of all before it. A last product halves the channels."""

    def __init__(self, inputs: int, layers: int, dilation: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_DenseLayer(inputs + GROWTH * number, dilation) for number in range(layers))
        channels = inputs + GROWTH * layers
        self.norm, self.transit = FrameNorm(channels), nn.Linear(channels, channels // 2, bias=False)

    def forward(self, frames: Tensor, lengths: Tensor | None, context: Tensor) -> Tensor:
        for layer in self.layers:
            frames = torch.cat([frames, layer(frames, lengths, context).to(frames.dtype)], dim=2)
        return self.transit(_relu(self.norm(frames)))


def _context_weights(frames: Tensor, lengths: Tensor | None) -> Tensor:
    """(batch, stretches, frames): they add the mean of the whole item to the mean of each stretch."""
    valid = without_padding(frames.new_ones(frames.shape[:2], dtype=torch.float32), lengths)[:, None]
    stretch_of = torch.arange(frames.shape[1], device=frames.device) // CONTEXT_FRAMES
    inside = valid * nn.functional.one_hot(stretch_of).T
    return (valid / valid.sum(2, keepdim=True) + inside / inside.sum(2, keepdim=True).clamp_min(1)).to(frames.dtype)


class CamPlusPlus(Backbone):
    def __init__(self, num_bins: int, channels: int) -> None:
        super().__init__()
        bins = -(-num_bins // 8)
        self.stride, self.places = 2, [(bins, MAPS)]
        self.stem, self.neck = _Convolution(1), _Convolution(MAPS, 3, 2)
        self.residuals = nn.ModuleList(map(_Residual, (2, 1, 2, 1)))
        self.delay = nn.Conv2d(MAPS, channels, (5, bins), (2, 1), (2, 0), bias=False)
        self.delay_norm, self.blocks = FrameNorm(channels), nn.ModuleList()
        for layers, dilation in BLOCKS:
            self.blocks.append(_DenseBlock(channels, layers, dilation))
            channels = (channels + GROWTH * layers) // 2
            self.places.append((0, channels))
        self.norm, self.output_size = FrameNorm(channels), channels

    def front_layers(self) -> list[nn.Module]:
        return [self.stem, self.residuals, self.neck]

    def front(self, features: Tensor, lengths: Tensor | None) -> Tensor:
        """(batch, frames, bins) -> (batch, frames, bins / 8, MAPS)."""
        maps = _relu(self.stem(FEATURE_SPREAD * features[..., None], lengths))  # its weights expect unscaled Fbank
        for residual in self.residuals:
            maps = residual(maps, lengths)
        return _relu(self.neck(maps, lengths))

    def rest(self, features: Tensor, lengths: Tensor | None, between: Between) -> Tensor:
        maps = without_padding(between(0, features), lengths)
        frames, lengths = self.delay_norm(self.delay(maps.permute(0, 3, 1, 2))[..., 0].mT).relu_(), halved(lengths)
        context = _context_weights(frames, lengths)
        for place, block in enumerate(self.blocks, 1):
            frames = between(place, block(frames, lengths, context))
        return _relu(self.norm(frames))


# How the names of 3D-Speaker's checkpoint become ours, in order.
_RENAMINGS = (
    (r"^head\.layer(\d)\.(\d)", lambda found: f"residuals.{2 * int(found[1]) - 2 + int(found[2])}"),
    (r"^xvector\.block(\d)\.tdnnd(\d+)", lambda found: f"blocks.{int(found[1]) - 1}.layers.{int(found[2]) - 1}"),
    (r"^xvector\.transit(\d)\.linear", lambda found: f"blocks.{int(found[1]) - 1}.transit"),
    (r"^xvector\.transit(\d)\.nonlinear\.batchnorm", lambda found: f"blocks.{int(found[1]) - 1}.norm"),
)
_PARTS = {
    "head.conv1": "stem.layer",
    "head.bn1": "stem.norm",
    "head.conv2": "neck.layer",
    "head.bn2": "neck.norm",
    "conv1": "first.layer",
    "bn1": "first.norm",
    "conv2": "second.layer",
    "bn2": "second.norm",
    "shortcut.0": "shortcut.layer",
    "shortcut.1": "shortcut.norm",
    "xvector.tdnn.linear": "delay",
    "xvector.tdnn.nonlinear.batchnorm": "delay_norm",
    "nonlinear1.batchnorm": "norm",
    "nonlinear2.batchnorm": "bottleneck_norm",
    "cam_layer.linear_local": "taps",
    "cam_layer.linear1": "squeeze",
    "cam_layer.linear2": "excite",
    "linear1": "bottleneck",
    "xvector.out_nonlinear.batchnorm": "norm",
    "xvector.dense.linear": "project",
    "xvector.dense.nonlinear.batchnorm": "centre",
}


def from_checkpoint(checkpoint: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """3D-Speaker's weights, in the names and shapes of a `SpeakerNetwork` with this backbone."""
    weights = {}
    for name, tensor in checkpoint.items():
        for pattern, new in _RENAMINGS:
            name = re.sub(pattern, new, name)
        for old, part in _PARTS.items():
            name = name.replace(f"{old}.", f"{part}.")
        if name == "delay.weight":  # its inputs are the bins of each map
            tensor = tensor.unflatten(1, (MAPS, -1))
        if tensor.ndim == 4:  # its kernels have frequency before time
            tensor = tensor.mT
        elif tensor.ndim == 3:  # (outputs, inputs, taps) -> (taps x outputs, inputs)
            tensor = tensor.permute(2, 0, 1).flatten(0, 1)
        weights[name if name.startswith(("project", "centre")) else f"backbone.{name}"] = tensor
    return weights
