"""Domain adapters: small layers in a frozen network, which are told the domain of their input."""

import torch
from torch import Tensor, nn

from crossdiar.config.verification import AdapterConfig

_LEAST_SPREAD = 0.05  # as a share of the mean spread; a feature that ReLU keeps at zero has none of its own


class Adapter(nn.Module):
    """It owns a code for each domain. The label mixes the codes, a projection of that mix is added to the features,
    and a small dense layer follows. Both start at zero, so a new adapter changes nothing.
    """

    def __init__(self, size: int, axis: int, domains: int, config: AdapterConfig) -> None:
        super().__init__()
        self.axis = axis  # counted from the end; the features have `size` entries along it
        self.codes = nn.Parameter(torch.randn(domains, config.code_size))
        self.project = nn.Linear(config.code_size, size, bias=False)
        self.down = nn.Linear(size, config.bottleneck)
        self.up = nn.Linear(config.bottleneck, size, bias=False)
        nn.init.zeros_(self.project.weight)
        nn.init.zeros_(self.up.weight)

    def change(self, features: Tensor, labels: Tensor) -> Tensor:
        """What to add to features of shape (items, ..., size).

        `labels` has an index for each item, or a row of probabilities. An adapter with a single code ignores them.
        """
        codes: Tensor = self.codes
        if len(codes) > 1:
            codes = labels @ codes if labels.is_floating_point() else codes[labels]
        shift = self.project(codes).view(len(codes), *[1] * (features.ndim - 2), -1)
        return shift + self.up(self.down(features + shift).relu())

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        features = features.movedim(self.axis, -1)
        return (features + self.change(features, labels)).movedim(-1, self.axis)


class FrameAdapter(Adapter):
    """It sees all bins and channels of a frame at once, each in units of its own spread.

    Features have a different scale at each depth of a network. In these units, one learning rate suits them all.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, size: int, domains: int, config: AdapterConfig) -> None:
        super().__init__(size, -1, domains, config)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def measure(self, features: Tensor) -> None:
        spread, mean = torch.std_mean(features.flatten(2).float(), dim=(0, 1))
        self.mean.copy_(mean)
        self.spread.copy_(spread + _LEAST_SPREAD * spread.mean())

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        frames, mean, spread = features.flatten(2), self.mean.to(features.dtype), self.spread.to(features.dtype)
        return (frames + spread * self.change((frames - mean) / spread, labels)).view(features.shape)


class BlockAdapter(nn.ModuleList):
    """One adapter along frequency and one along channels, or either alone."""

    def __init__(self, bins: int, channels: int, domains: int, config: AdapterConfig) -> None:
        super().__init__()
        if bins and config.block in ("frequency", "both"):
            self.append(Adapter(bins, -2 if channels else -1, domains, config))
        if channels and config.block in ("channel", "both"):
            self.append(Adapter(channels, -1, domains, config))

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        for adapter in self:
            features = adapter(features, labels)
        return features


def block_adapter(bins: int, channels: int, domains: int, config: AdapterConfig) -> nn.Module | None:
    """For features of shape (items, frames, bins, channels). They may lack either last axis, whose size is then 0."""
    if config.block == "frame":
        return FrameAdapter(max(bins, 1) * max(channels, 1), domains, config)
    return BlockAdapter(bins, channels, domains, config) or None
