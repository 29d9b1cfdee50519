"""BSAC-EEND: Fbank in, and for every 100 ms the log-odds that each speaker is talking."""

import torch
from torch import Tensor, nn

from crossdiar.config import ModelConfig
from crossdiar.data.fbank import FRAMES_PER_SECOND
from crossdiar.models.conformer import ConformerBlock
from crossdiar.models.subsampling import SUBSAMPLING, Subsampler, subsampled

OUTPUTS_PER_SECOND = FRAMES_PER_SECOND // SUBSAMPLING
# About the quantisation noise of 16-bit audio. Digital silence lies far lower, and would drag the mean down.
FEATURE_FLOOR = -2.0


def valid_frames(lengths: Tensor, frames: int) -> Tensor:
    return torch.arange(frames, device=lengths.device) < lengths[:, None]


class BsacEend(nn.Module):
    def __init__(self, config: ModelConfig, num_bins: int) -> None:
        super().__init__()
        self.config = config
        self.embedding_size = config.blocks * config.width
        self.subsampler = Subsampler(num_bins, config.channels, config.width)
        self.blocks = nn.ModuleList(ConformerBlock(config) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(self.embedding_size)
        self.head = nn.Linear(self.embedding_size, config.num_speakers)

    def hidden_matrices(self) -> list[Tensor]:
        layers = [self.subsampler.project, *self.blocks.modules()]
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def encode(self, features: Tensor, lengths: Tensor | None = None, kept: Tensor | None = None) -> Tensor:
        """All the blocks' outputs side by side, normalised (the paper's eq. 2 to 5).

        `lengths` counts each item's Fbank frames where a batch is padded. `kept` is SpecAugment's mask.
        """
        batch, frames, _ = features.shape
        features = features.clamp_min(FEATURE_FLOOR)
        if lengths is None:
            lengths, valid = torch.full((batch,), frames, device=features.device), None
            features = features - features.mean(1, keepdim=True)
        else:
            valid = valid_frames(subsampled(lengths), -(-frames // SUBSAMPLING))
            inside = valid_frames(lengths, frames)[:, :, None].to(features.dtype)
            features = (features - (features * inside).sum(1, keepdim=True) / lengths[:, None, None]) * inside
        hidden = self.subsampler(features if kept is None else features * kept, lengths)
        outputs = []
        for block in self.blocks:
            hidden = block(hidden, valid)
            outputs.append(hidden)
        return self.norm(torch.cat(outputs, dim=2))

    def forward(self, features: Tensor, lengths: Tensor | None = None) -> Tensor:
        return self.head(self.encode(features, lengths))
