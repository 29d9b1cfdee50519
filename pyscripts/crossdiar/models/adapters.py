"""Domain adapters: small layers in a frozen network, which are told the domain of their input."""

import torch
from torch import Tensor, nn

from crossdiar.config.verification import AdapterConfig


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

    def forward(self, features: Tensor, labels: Tensor) -> Tensor:
        """`labels` has an index for each item, or a row of probabilities."""
        codes = labels @ self.codes if labels.is_floating_point() else self.codes[labels]
        shift = self.project(codes).view(len(codes), *[1] * (features.ndim - 2), -1)
        shifted = features.movedim(self.axis, -1) + shift
        return (shifted + self.up(self.down(shifted).relu())).movedim(-1, self.axis)


class BlockAdapter(nn.ModuleList):
    """For features that end in channels, with frequency before them. Either may be missing, and is then 0."""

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
