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
from crossdiar.models.eend import Eend, valid_outputs
from crossdiar.simulation.rendering import DryAudio, mix
from crossdiar.training.batches import Part
from crossdiar.training.losses import attractor_loss, permutation_invariant_loss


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

    def rate_factors(self) -> dict[Tensor, float]:
        """For the weights that have a learning rate of their own."""
        return {}

    def domain_weight(self, progress: float) -> float:
        return 0


class DiarizationObjective(Objective):
    """Minimising `diarization + lambda * domain` gives the updates of the paper's eq. 16.

    The head descends lambda times its own loss. The gradient is reversed on its way into the encoder, which ascends it.
    """

    def __init__(
        self,
        network: Eend,
        features: FeatureConfig,
        dann: AdaptationConfig | None = None,
        adapter_rate_factor: float = 1,
    ) -> None:
        super().__init__(features)
        self.network, self.dann, self.adapter_rate_factor = network, dann, adapter_rate_factor
        self.domain_head = DomainHead(dann.pooling, network.embedding_size) if dann else None

    def hidden_matrices(self) -> list[Tensor]:
        return [matrix for matrix in self.network.hidden_matrices() if matrix.requires_grad]

    def domain_weight(self, progress: float) -> float:
        """Lambda, which rises from near zero while the new head is still guessing (Ganin et al. 2016)."""
        if not self.dann:
            return 0
        ramp = math.tanh(5 * progress / self.dann.domain_ramp) if self.dann.domain_ramp else 1
        return self.dann.domain_weight * ramp

    def rate_factors(self) -> dict[Tensor, float]:
        factors: dict[Tensor, float] = dict.fromkeys(self.network.adapters.parameters(), self.adapter_rate_factor)
        if self.dann and self.domain_head:
            factors |= dict.fromkeys(self.domain_head.parameters(), self.dann.head_rate_factor)
        return factors

    def encode(self, part: Part) -> tuple[Tensor, Tensor | None]:
        """The encoder's frames and, where some are padding, which are not."""
        here = self.here
        features = self.fbank(mix(part.inputs, self.device)) if isinstance(part.inputs, DryAudio) else here(part.inputs)
        lengths = None if part.lengths is None else here(part.lengths)
        kept = here(part.masks[0])[:, :, None] * here(part.masks[1])[:, None] if part.masks else None
        with self.autocast():
            return self.network.encode(features, lengths, kept), valid_outputs(lengths, features)

    def forward(self, part: Part) -> Sums:
        device, (embeddings, valid) = self.device, self.encode(part)
        domain_loss = domains_right = torch.zeros((), device=device)
        with self.autocast():
            logits, existence = self.network.outputs(embeddings, valid)
            if self.domain_head and self.training:
                counted = torch.ones(logits.shape[:2], dtype=torch.bool, device=device) if valid is None else valid
                guesses = self.domain_head(embeddings, counted).float()
                domains = torch.full((len(guesses),), part.domain, device=device)
                domain_loss = F.cross_entropy(guesses, domains, reduction="sum")
                domains_right = (guesses.argmax(1) == domains).float().sum()
        truth = self.here(part.labels), self.here(part.weights)
        loss = (
            permutation_invariant_loss(logits, *truth)
            if existence is None
            else attractor_loss(logits, existence, *truth)
        )
        return Sums(loss, domain_loss, domains_right)
