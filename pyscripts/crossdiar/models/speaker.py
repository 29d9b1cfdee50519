"""The speaker embedding, its domain adapters, and the classifier that tells them the domain."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.config.verification import AdapterConfig, SpeakerModelConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.fbank import NATS_PER_DB
from crossdiar.models.adapters import Adapter, block_adapter
from crossdiar.models.backbones import FEATURE_SPREAD, Backbone, ResNet34, Tdnn, XVector
from crossdiar.models.campplus import CamPlusPlus
from crossdiar.models.eend import valid_frames
from crossdiar.models.pooling import Pooling

UNKNOWN_DOMAIN = -1
_BACKBONES = {"tdnn": Tdnn, "resnet34": ResNet34, "xvector": XVector, "campplus": CamPlusPlus}
_TYPICAL = -4  # of the features, in nats from their mean energy


class Whitenings(nn.ModuleList):
    """The affine maps that adaptation has fitted, one after another: (items, dim) -> (items, dim)."""

    def forward(self, embeddings: Tensor) -> Tensor:
        with torch.autocast(embeddings.device.type, enabled=False):
            for whitening in self:
                embeddings = whitening(F.normalize(embeddings.float()))
        return embeddings


class SpeakerNetwork(nn.Module):
    def __init__(self, config: SpeakerModelConfig, num_bins: int, whitenings: int = 0) -> None:
        super().__init__()
        self.config = config
        self.bins = slice(config.edge_bins[0], num_bins - config.edge_bins[1])
        if (used := self.bins.stop - self.bins.start) < 1:
            raise CrossdiarError(f"edge_bins {list(config.edge_bins)} leaves none of the {num_bins} bins")
        self.backbone: Backbone = _BACKBONES[config.backbone](used, config.channels)
        self.pooling = Pooling(config.pooling, self.backbone.output_size)
        self.pooled_norm = nn.BatchNorm1d(self.pooling.output_size)
        self.project = nn.Linear(self.pooling.output_size, config.embedding_size, bias=False)
        self.centre = nn.BatchNorm1d(config.embedding_size, affine=False)
        self.adapters = nn.ModuleDict()
        size = config.embedding_size
        self.whitenings = Whitenings(nn.Linear(size, size).requires_grad_(False) for _ in range(whitenings))

    def add_adapters(self, config: AdapterConfig, domains: int) -> None:
        codes = 1 if config.shared_code else domains
        for place, (bins, channels) in enumerate(self.backbone.places):
            if adapter := block_adapter(bins, channels, codes, config):
                self.adapters[f"block{place}"] = adapter
        if config.embedding:
            self.adapters["embedding"] = Adapter(self.config.embedding_size, -1, codes, config)

    def hidden_matrices(self) -> list[Tensor]:
        layers = [*self.backbone.modules(), self.project]
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear | nn.Conv2d)]

    def normalize(self, features: Tensor, lengths: Tensor | None = None, gains: Tensor | None = None) -> Tensor:
        """Take off the level and, unless the voice is to keep its mean spectrum, each bin's mean.

        (items, frames, bins) -> (items, frames, bins less the edges). The band's edges, and energies far below the
        level, depend more on the channel than on the voice, so both can be cut. `gains`, in nats, add an error to the
        level in training. A quiet voice gets such an error when it shares a window with louder ones.
        """
        features, frames = features[:, :, self.bins], features.shape[1]
        shares = features.new_full((len(features), 1, frames), 1 / frames)
        if lengths is not None:
            shares = (valid_frames(lengths, frames) / lengths[:, None])[:, None]
        with torch.autocast(features.device.type, enabled=False):
            level = (shares @ features.exp()).mean(2, keepdim=True).log()
            if gains is not None:
                level -= gains[:, None, None]
            floor = -self.config.depth_db * NATS_PER_DB
            scaled = (features - (level + _TYPICAL)).clamp_min_(floor - _TYPICAL).div_(FEATURE_SPREAD)
            return scaled - shares @ scaled if self.config.normalization == "mean" else scaled

    def embed(self, normalized: Tensor, lengths: Tensor | None = None, domains: Tensor | None = None) -> Tensor:
        """(items, frames, bins) -> (items, dim), before any whitening. `domains` steers the adapters."""
        return self.embed_front(self.backbone.front(normalized, lengths), lengths, domains)

    def embed_front(self, front: Tensor, lengths: Tensor | None = None, domains: Tensor | None = None) -> Tensor:
        """The same, from what `Backbone.front` gave."""
        frames = self.backbone.rest(front, lengths, lambda place, hidden: self._adapt(f"block{place}", hidden, domains))
        valid = torch.ones(frames.shape[:2], dtype=torch.bool, device=frames.device)
        if lengths is not None:
            valid = valid_frames(-(-lengths // self.backbone.stride), frames.shape[1])
        embeddings = self.centre(self.project(self.pooled_norm(self.pooling(frames, valid))).float())
        return self._adapt("embedding", embeddings[:, None], domains)[:, 0]

    def forward(self, normalized: Tensor, lengths: Tensor | None = None, domains: Tensor | None = None) -> Tensor:
        return self.whitenings(self.embed(normalized, lengths, domains))

    def _adapt(self, name: str, features: Tensor, domains: Tensor | None) -> Tensor:
        return self.adapters[name](features, domains) if name in self.adapters else features


class CosineHead(nn.Module):
    """Scaled cosines as logits. The additive angular margin (Deng et al. 2019) sets the true class further off."""

    scale: Tensor

    def __init__(self, size: int, classes: int, scale: float = 1) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(classes, size) / math.sqrt(size))
        self.register_buffer("scale", torch.tensor(float(scale)))

    def forward(self, embeddings: Tensor, labels: Tensor | None = None, margin: float = 0) -> Tensor:
        cosines = F.linear(F.normalize(embeddings), F.normalize(self.centres)).float()
        if labels is not None and margin:
            own = cosines.gather(1, labels[:, None]).clamp(-1 + 1e-6, 1 - 1e-6)
            # Past half a turn the cosine would rise again, and reward the error.
            moved = torch.where(own > -math.cos(margin), (own.acos() + margin).cos(), own - 1 + math.cos(margin))
            cosines = cosines.scatter(1, labels[:, None], moved)
        return cosines * self.scale


class DomainClassifier(nn.Module):
    def __init__(self, config: SpeakerModelConfig, num_bins: int, domains: int, scale: float = 1) -> None:
        super().__init__()
        self.network, self.head = SpeakerNetwork(config, num_bins), CosineHead(config.embedding_size, domains, scale)

    def forward(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        """Fbank, (items, frames, bins) -> the probability of each domain, (items, domains)."""
        return self.head(self.network(self.network.normalize(features, lengths), lengths)).softmax(1)


def with_known(guesses: Tensor, known: Tensor) -> Tensor:
    """Soft labels, in which an item whose domain is known has that one and no other."""
    return torch.where(known[:, None] == UNKNOWN_DOMAIN, guesses, F.one_hot(known.clamp_min(0), guesses.shape[1]))
