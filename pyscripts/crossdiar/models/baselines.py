"""The EENDs that the paper compares itself with."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.config import ModelConfig
from crossdiar.models.conformer import ConformerBlock, SelfAttention
from crossdiar.models.dropout import Dropout
from crossdiar.models.eend import Eend, Outputs
from crossdiar.models.subsampling import SUBSAMPLING, Subsampler


class CbEend(Eend):
    """Conformer-based EEND: BSAC-EEND with depthwise-first convolutions, and with the last block's output alone."""

    def __init__(self, config: ModelConfig, num_bins: int) -> None:
        super().__init__(config, config.width)
        self.subsampler = Subsampler(num_bins, config.channels, config.width, depthwise_first=True)
        self.blocks = nn.ModuleList(ConformerBlock(config) for _ in range(config.blocks))
        self.head = nn.Linear(config.width, config.num_speakers)


class Splicer(nn.Module):
    """Every tenth frame with seven on each side. It is the middle one of its ten, as the labels are."""

    CONTEXT = 7

    def __init__(self, num_bins: int, width: int) -> None:
        super().__init__()
        self.project, self.norm = nn.Linear((2 * self.CONTEXT + 1) * num_bins, width), nn.LayerNorm(width)

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        size, before = 2 * self.CONTEXT + 1, self.CONTEXT - SUBSAMPLING // 2
        padded = F.pad(features, (0, 0, before, size - 1 - before))
        return self.norm(self.project(padded.unfold(1, size, SUBSAMPLING).flatten(2)))


class TransformerBlock(nn.Module):
    """Each half is normalised after its sum, as in the original."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention, self.dropout = SelfAttention(config, normalized=False), Dropout(config.dropout)
        self.widen = nn.Linear(config.width, config.feed_forward)
        self.narrow = nn.Linear(config.feed_forward, config.width)
        self.norm_in, self.norm_out = nn.LayerNorm(config.width), nn.LayerNorm(config.width)

    def forward(self, frames: Tensor, valid: Tensor | None) -> Tensor:
        frames = self.norm_in(self.dropout.add(frames, self.attention(frames, valid)))
        hidden = self.dropout(self.widen(frames)).relu()
        return self.norm_out(self.dropout.add(frames, self.narrow(hidden)))


class SaEend(Eend):
    """Self-attentive EEND (Fujita et al. 2019)."""

    def __init__(self, config: ModelConfig, num_bins: int, outputs: int | None = None) -> None:
        super().__init__(config, config.width)
        self.subsampler = Splicer(num_bins, config.width)
        self.blocks = nn.ModuleList(TransformerBlock(config) for _ in range(config.blocks))
        self.head = nn.Linear(config.width, outputs or config.num_speakers)


class EdaEend(SaEend):
    """EEND-EDA (Horiguchi et al. 2020). One LSTM reads the frames in a random order, and another then emits an
    attractor for each speaker. The head says whether an attractor is a speaker's, or marks the end.
    """

    def __init__(self, config: ModelConfig, num_bins: int) -> None:
        super().__init__(config, num_bins, outputs=1)
        self.reader, self.emitter = (nn.LSTM(config.width, config.width, batch_first=True) for _ in range(2))

    def outputs(self, embeddings: Tensor, valid: Tensor | None) -> Outputs:
        with torch.autocast(embeddings.device.type, enabled=False):
            embeddings = embeddings.float()
            nothing = embeddings.new_zeros(len(embeddings), self.config.num_speakers + 1, self.config.width)
            attractors = self.emitter(nothing, self._read(embeddings, valid))[0]
            return Outputs(embeddings @ attractors[:, :-1].mT, self.head(attractors)[:, :, 0])

    def _read(self, embeddings: Tensor, valid: Tensor | None) -> tuple[Tensor, Tensor]:
        batch, frames, _ = embeddings.shape
        if self.training:
            keys = torch.rand(batch, frames, device=embeddings.device)
        else:  # one order, so that a recording always gets the same result
            keys = torch.rand(frames, generator=torch.Generator().manual_seed(0)).to(embeddings).expand(batch, -1)
        order = (keys if valid is None else keys.masked_fill(~valid, 1)).argsort(dim=1)
        shuffled = embeddings.take_along_dim(order[:, :, None], 1)
        if valid is None:
            return self.reader(shuffled)[1]
        packed = nn.utils.rnn.pack_padded_sequence(shuffled, valid.sum(1).cpu(), batch_first=True, enforce_sorted=False)
        return self.reader(packed)[1]
