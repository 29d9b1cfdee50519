"""What training minimises: the base of all objectives, and those of the segmenters, with DANN or without."""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.compute import autocast
from crossdiar.config import AdaptationConfig, FeatureConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models import pyannet
from crossdiar.models.domain import DomainHead
from crossdiar.models.eend import Eend, valid_frames, valid_outputs
from crossdiar.models.pyannet import PyanNet
from crossdiar.simulation.rendering import DryAudio, mix
from crossdiar.training.batches import Part
from crossdiar.training.losses import attractor_loss, permutation_invariant_loss, powerset_loss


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
        return next(self.parameters()).device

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


class SegmenterObjective[Network: (Eend, PyanNet)](Objective):
    """Minimising `diarization + lambda * domain` gives the updates of the paper's eq. 16.

    The head descends lambda times its own loss. The gradient is reversed on its way into the encoder, which ascends it.
    """

    def __init__(
        self,
        network: Network,
        features: FeatureConfig,
        dann: AdaptationConfig | None = None,
        adapter_rate_factor: float = 1,
    ) -> None:
        super().__init__(features)
        self.network: Network = network
        self.dann, self.adapter_rate_factor = dann, adapter_rate_factor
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
        """The encoder's frames, (chunks, frames, size), and where some are padding, which are not."""
        raise NotImplementedError

    def loss(self, frames: Tensor, valid: Tensor | None, labels: Tensor, weights: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, part: Part) -> Sums:
        device, (frames, valid) = self.device, self.encode(part)
        loss = self.loss(frames, valid, self.here(part.labels), self.here(part.weights))
        domain_loss = domains_right = torch.zeros((), device=device)
        if self.domain_head and self.training:
            counted = torch.ones(frames.shape[:2], dtype=torch.bool, device=device) if valid is None else valid
            with self.autocast():
                guesses = self.domain_head(frames, counted).float()
            domains = torch.full((len(guesses),), part.domain, device=device)
            domain_loss = F.cross_entropy(guesses, domains, reduction="sum")
            domains_right = (guesses.argmax(1) == domains).float().sum()
        return Sums(loss, domain_loss, domains_right)


class DiarizationObjective(SegmenterObjective[Eend]):
    def encode(self, part: Part) -> tuple[Tensor, Tensor | None]:
        here = self.here
        features = self.fbank(mix(part.inputs, self.device)) if isinstance(part.inputs, DryAudio) else here(part.inputs)
        lengths = None if part.lengths is None else here(part.lengths)
        kept = here(part.masks[0])[:, :, None] * here(part.masks[1])[:, None] if part.masks else None
        with self.autocast():
            return self.network.encode(features, lengths, kept), valid_outputs(lengths, features)

    def loss(self, frames: Tensor, valid: Tensor | None, labels: Tensor, weights: Tensor) -> Tensor:
        with self.autocast():
            logits, existence = self.network.outputs(frames, valid)
        if existence is None:
            return permutation_invariant_loss(logits, labels, weights)
        return attractor_loss(logits, existence, labels, weights)


class PowersetObjective(SegmenterObjective[PyanNet]):
    """PyanNet takes samples, so SpecAugment's masks do not apply."""

    def encode(self, part: Part) -> tuple[Tensor, Tensor | None]:
        if isinstance(part.inputs, DryAudio):
            samples = _resample(mix(part.inputs, self.device), part.inputs.sample_rate, pyannet.SAMPLE_RATE)
        else:
            samples = self.here(part.inputs)
        # As in inference, half of a frame's overhang goes in front. Fbank's margin is there already.
        frames, overhang = part.labels.shape[1], pyannet.REACH_SAMPLES - pyannet.FRAME_SAMPLES
        samples = F.pad(samples, (overhang // 2 - self.fbank.margin, overhang))
        valid = None
        if part.lengths is not None:
            valid = valid_frames(self.here(part.lengths) * self.network.frame_rate / self.fbank.frame_rate, frames)
        bands = self.network.bands(samples[:, : frames * pyannet.FRAME_SAMPLES + overhang])
        with self.autocast():
            return self.network.encode(bands), valid

    def loss(self, frames: Tensor, valid: Tensor | None, labels: Tensor, weights: Tensor) -> Tensor:
        with self.autocast():
            classes = self.network.classify(frames)
        return powerset_loss(classes, self.here(torch.from_numpy(pyannet.POWERSET)), labels, weights)


def _resample(samples: Tensor, rate: int, new_rate: int) -> Tensor:
    """(chunks, samples), through their spectra, which works on any device."""
    if rate == new_rate:
        return samples
    size = round(samples.shape[1] * new_rate / rate)
    return torch.fft.irfft(torch.fft.rfft(samples, norm="forward"), size, norm="forward")
