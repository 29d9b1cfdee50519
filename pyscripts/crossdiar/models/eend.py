"""BSAC-EEND, and what all EENDs share: Fbank in, and for every 100 ms the log-odds that each speaker is talking."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from crossdiar.config import ModelConfig
from crossdiar.config.verification import AdapterConfig
from crossdiar.data.fbank import FRAMES_PER_SECOND
from crossdiar.models.adapters import Adapter
from crossdiar.models.conformer import ConformerBlock
from crossdiar.models.frames import FEATURE_FLOOR, SUBSAMPLING
from crossdiar.models.subsampling import Subsampler, subsampled

OUTPUTS_PER_SECOND = FRAMES_PER_SECOND // SUBSAMPLING
ABSENT = -100.0  # the log-odds of a speaker who is not there


def valid_frames(lengths: Tensor, frames: int) -> Tensor:
    return torch.arange(frames, device=lengths.device) < lengths[:, None]


def valid_outputs(lengths: Tensor | None, features: Tensor) -> Tensor | None:
    return None if lengths is None else valid_frames(subsampled(lengths), subsampled(features.shape[1]))


def has_sound(features: Tensor) -> Tensor:
    """(items, Fbank frames, bins) -> (items, outputs). Mean removal would make digital silence look like any input."""
    missing = subsampled(features.shape[1]) * SUBSAMPLING - features.shape[1]
    peaks = nn.functional.pad(features.amax(2), (0, missing), value=FEATURE_FLOOR)
    return peaks.unflatten(1, (-1, SUBSAMPLING)).amax(2) > FEATURE_FLOOR


class Outputs(NamedTuple):
    logits: Tensor  # item, frame, speaker
    existence: Tensor | None = None  # of a model that counts: log-odds for each speaker, and for one more


class Eend(nn.Module):
    frame_rate = OUTPUTS_PER_SECOND
    subsampler: nn.Module
    blocks: nn.ModuleList
    head: nn.Linear

    def __init__(self, config: ModelConfig, embedding_size: int) -> None:
        super().__init__()
        self.config, self.embedding_size = config, embedding_size
        self.adapters = nn.ModuleList()

    def add_adapters(self, config: AdapterConfig) -> None:
        """One domain's: after the subsampler, and after each block."""
        self.adapters.extend(Adapter(self.config.width, -1, 1, config) for _ in range(len(self.blocks) + 1))

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def hidden_matrices(self) -> list[Tensor]:
        layers = [*self.subsampler.modules(), *self.blocks.modules()]
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def encode(self, features: Tensor, lengths: Tensor | None = None, kept: Tensor | None = None) -> Tensor:
        """`lengths` counts each item's Fbank frames where a batch is padded. `kept` is SpecAugment's mask."""
        batch, frames, _ = features.shape
        features, valid = features.clamp_min(FEATURE_FLOOR), valid_outputs(lengths, features)
        if lengths is None:
            lengths = torch.full((batch,), frames, device=features.device)
            features = features - features.mean(1, keepdim=True)
        else:
            inside = valid_frames(lengths, frames)[:, :, None].to(features.dtype)
            features = (features - (features * inside).sum(1, keepdim=True) / lengths[:, None, None]) * inside
        hidden = self._adapt(0, self.subsampler(features if kept is None else features * kept, lengths))
        return self.join([hidden := self._adapt(n, block(hidden, valid)) for n, block in enumerate(self.blocks, 1)])

    def _adapt(self, place: int, hidden: Tensor) -> Tensor:
        return self.adapters[place](hidden, hidden.new_zeros(1, dtype=torch.long)) if self.adapters else hidden

    def join(self, blocks: list[Tensor]) -> Tensor:
        return blocks[-1]

    def outputs(self, embeddings: Tensor, valid: Tensor | None) -> Outputs:
        return Outputs(self.head(embeddings))

    def forward(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        logits, existence = self.outputs(self.encode(features, lengths), valid_outputs(lengths, features))
        return logits if existence is None else logits.masked_fill((existence[:, None, :-1] < 0).cumsum(2) > 0, ABSENT)

    def activity(self, features: Tensor) -> Tensor:
        """(windows, Fbank frames, bins) -> how likely it is that each talks, (windows, frames, speakers)."""
        return self(features).float().sigmoid() * has_sound(features)[:, :, None]


class BsacEend(Eend):
    def __init__(self, config: ModelConfig, num_bins: int) -> None:
        super().__init__(config, config.blocks * config.width)
        self.subsampler = Subsampler(num_bins, config.channels, config.width)
        self.blocks = nn.ModuleList(ConformerBlock(config) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(self.embedding_size)
        self.head = nn.Linear(self.embedding_size, config.num_speakers)

    def join(self, blocks: list[Tensor]) -> Tensor:
        """All the blocks' outputs side by side, normalised (the paper's eq. 2 to 5)."""
        return self.norm(torch.cat(blocks, dim=2))
