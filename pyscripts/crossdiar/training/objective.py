"""What training minimises: the base of all objectives, and the one for diarization and DANN."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.compute import autocast
from crossdiar.config import AdaptationConfig, FeatureConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models.domain import DomainHead
from crossdiar.models.eend import BsacEend, valid_frames
from crossdiar.models.subsampling import subsampled
from crossdiar.simulation.rendering import DryAudio, mix
from crossdiar.training.batches import Part
from crossdiar.training.losses import permutation_invariant_loss


class Sums(NamedTuple):
    """Not means: the loop divides by counts over the whole batch, however that is split into parts and processes."""

    loss: Tensor
    domain_loss: Tensor
    domains_right: Tensor


class Objective(nn.Module):
    """Called on a part of a batch, it gives that part's `Sums`. The loop sets `precision` and `progress`."""

    def __init__(self, features: FeatureConfig) -> None:
        super().__init__()
        self.fbank, self.precision, self.progress = Fbank(features), torch.float32, 0.0

    @property
    def device(self) -> torch.device:
        return self.fbank.window.device

    def here(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, non_blocking=True)

    def autocast(self) -> torch.autocast:
        return autocast(self.device, self.precision)

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that suit Muon."""
        raise NotImplementedError

    def domain_weight(self, progress: float) -> float:
        return 0


class DiarizationObjective(Objective):
    """Minimising `diarization + lambda * domain` gives the updates of the paper's eq. 16.

    The head descends lambda times its own loss. The gradient is reversed on its way into the encoder, which ascends it.
    """

    def __init__(self, network: BsacEend, features: FeatureConfig, dann: AdaptationConfig | None = None) -> None:
        super().__init__(features)
        self.network, self.dann = network, dann
        self.domain_head = DomainHead(dann.pooling, network.embedding_size) if dann else None

    def hidden_matrices(self) -> list[Tensor]:
        return self.network.hidden_matrices()

    def domain_weight(self, progress: float) -> float:
        """Lambda, which rises from near zero while the new head is still guessing (Ganin et al. 2016)."""
        if not self.dann:
            return 0
        ramp = math.tanh(5 * progress / self.dann.domain_ramp) if self.dann.domain_ramp else 1
        return self.dann.domain_weight * ramp

    def forward(self, part: Part) -> Sums:
        device, here = self.device, self.here
        features = self.fbank(mix(part.inputs, device)) if isinstance(part.inputs, DryAudio) else here(part.inputs)
        lengths = None if part.lengths is None else here(part.lengths)
        kept = here(part.masks[0])[:, :, None] * here(part.masks[1])[:, None] if part.masks else None
        domain_loss = domains_right = torch.zeros((), device=device)
        with self.autocast():
            embeddings = self.network.encode(features, lengths, kept)
            logits = self.network.head(embeddings)
            if self.domain_head and self.training:
                valid = torch.ones(logits.shape[:2], dtype=torch.bool, device=device)
                if lengths is not None:
                    valid = valid_frames(subsampled(lengths), logits.shape[1])
                guesses = self.domain_head(embeddings, valid).float()
                domains = torch.full((len(guesses),), part.domain, device=device)
                domain_loss = F.cross_entropy(guesses, domains, reduction="sum")
                domains_right = (guesses.argmax(1) == domains).float().sum()
        return Sums(
            permutation_invariant_loss(logits, here(part.labels), here(part.weights)), domain_loss, domains_right
        )
