"""The Conformer block. `valid` marks the frames that are not padding, and is None when all are."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.config import ModelConfig
from crossdiar.models.dropout import Dropout
from crossdiar.models.linear import Linear


class FeedForward(nn.Sequential):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(
            nn.LayerNorm(config.width),
            Linear(config.width, config.feed_forward),
            nn.SiLU(),
            Dropout(config.dropout),
            Linear(config.feed_forward, config.width),
        )


class SelfAttention(nn.Module):
    """Without positional encoding: who is talking does not depend on where, and convolutions supply local order."""

    def __init__(self, config: ModelConfig, normalized: bool = True) -> None:
        super().__init__()
        self.heads = config.heads
        self.norm = nn.LayerNorm(config.width) if normalized else nn.Identity()
        self.project_in = Linear(config.width, 3 * config.width)
        self.project_out = Linear(config.width, config.width)

    def forward(self, frames: Tensor, valid: Tensor | None) -> Tensor:
        projected = self.project_in(self.norm(frames)).unflatten(2, (3, self.heads, -1))
        query, key, value = (part.transpose(1, 2) for part in projected.unbind(2))
        mask = None if valid is None else valid[:, None, None, :]
        if query.is_cpu and query.dtype == torch.bfloat16:
            attended = _attend_by_products(query, key, value, mask)
        else:
            attended = F.scaled_dot_product_attention(query, key, value, mask)
        return self.project_out(attended.transpose(1, 2).flatten(2))


def _attend_by_products(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    """The fused CPU kernel gains nothing from bfloat16; plain products gain a factor of three."""
    scores = (query * query.shape[-1] ** -0.5) @ key.contiguous().mT
    if mask is not None:
        scores += torch.where(mask, 0, -torch.inf).to(scores.dtype)
    return scores.softmax(-1) @ value


class Convolution(nn.Module):
    """With LayerNorm in place of BatchNorm, so that no item of a batch depends on another."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, kernel = config.width, config.kernel
        self.norm_in = nn.LayerNorm(width)
        self.project_in = Linear(width, 2 * width)
        # As a tall 2-D kernel over channels-last frames it needs no copy, and has a fast backward pass on CPUs.
        self.depthwise = nn.Conv2d(width, width, (kernel, 1), padding=(kernel // 2, 0), groups=width)
        self.norm_out = nn.LayerNorm(width)
        self.project_out = Linear(width, width)

    def forward(self, frames: Tensor, valid: Tensor | None) -> Tensor:
        gated = F.glu(self.project_in(self.norm_in(frames)))
        if valid is not None:
            gated = gated * valid[:, :, None].to(gated.dtype)
        mixed = self.depthwise(gated[:, :, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(2)
        return self.project_out(F.silu(self.norm_out(mixed)))


class ConformerBlock(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.feed_forward_in = FeedForward(config)
        self.attention = SelfAttention(config)
        self.convolution = Convolution(config)
        self.feed_forward_out = FeedForward(config)
        self.dropout = Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, frames: Tensor, valid: Tensor | None) -> Tensor:
        frames = self.dropout.add(frames, self.feed_forward_in(frames), 0.5)
        frames = self.dropout.add(frames, self.attention(frames, valid))
        frames = self.dropout.add(frames, self.convolution(frames, valid))
        return self.norm(self.dropout.add(frames, self.feed_forward_out(frames), 0.5))
