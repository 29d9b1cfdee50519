"""What speaker models and domain classifiers minimise: cross-entropy with an angular margin."""

from typing import Any, Self

import numpy as np
import soxr
import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.compute import product_dtype
from crossdiar.config import FeatureConfig
from crossdiar.config.verification import SpeakerTrainingConfig
from crossdiar.models.speaker import CosineHead, DomainClassifier, SpeakerNetwork, with_known
from crossdiar.simulation.rendering import mix
from crossdiar.training.crops import CropBatches, Crops
from crossdiar.training.objective import Objective, Sums


class SpeakerObjective(Objective):
    """With a classifier, only the network's adapters and the head learn, and the classifier labels unknown domains."""

    def __init__(
        self,
        network: SpeakerNetwork,
        head: CosineHead,
        features: FeatureConfig,
        config: SpeakerTrainingConfig,
        classifier: DomainClassifier | None = None,
    ) -> None:
        super().__init__(features)
        self.network, self.head, self.classifier, self.config = network, head, classifier, config
        if classifier:
            classifier.requires_grad_(False)
            network.requires_grad_(False).adapters.requires_grad_(True)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.classifier:  # batch-norm statistics are frozen too
            self.classifier.eval()
            self.network.eval()
        return self

    def hidden_matrices(self) -> list[Tensor]:
        return [matrix for matrix in self.network.hidden_matrices() if matrix.requires_grad]

    def features(self, crops: Crops) -> tuple[Tensor, Tensor]:
        """The augmented Fbank, (crops, frames, bins), as the classifier takes it and as the network does."""
        audio, rates = mix(crops.inputs, self.device), (crops.inputs.sample_rate, self.fbank.config.sample_rate)
        if rates[0] != rates[1]:  # not in the bank, where rounding to 16 bits would fill an empty band with noise
            audio = self.here(torch.from_numpy(np.stack([soxr.resample(crop, *rates) for crop in audio.cpu().numpy()])))
        features = self.fbank(audio) + self.here(crops.equalizers)[:, None]
        if crops.pitches is not None:
            features = features @ self.here(crops.pitches)
        normalized = self.network.normalize(features, gains=self.here(crops.levels))
        normalized *= self.here(crops.masks[0])[:, :, None] * self.here(crops.masks[1])[:, None, self.network.bins]
        return features, normalized

    def embed(self, crops: Any) -> Tensor:
        """(crops, dim)."""
        features, normalized = self.features(crops)
        with self.autocast():
            domains = with_known(self.classifier(features), self.here(crops.domains)) if self.classifier else None
            return self.network(normalized, domains=domains)

    def forward(self, crops: Any) -> Sums:
        ramp = min(self.progress / self.config.margin_ramp, 1) if self.config.margin_ramp else 1
        embeddings, labels = self.embed(crops), self.here(crops.labels)
        with self.autocast():
            logits = self.head(embeddings, labels, ramp * self.config.margin)
        nothing = torch.zeros((), device=self.device)
        return Sums(F.cross_entropy(logits, labels, reduction="sum"), nothing, nothing)

    @torch.no_grad()
    def mean_embeddings(self, batches: CropBatches, crops_each: int, classes: int) -> Tensor:
        """(classes, dim), from `crops_each` crops of each class. A class that has no session gets zeros."""
        was_training = self.training
        self.eval()
        rng, used = np.random.default_rng(batches.config.seed), np.flatnonzero(batches.classes >= 0)
        by_class, counts = used[batches.classes[used].argsort(kind="stable")], np.bincount(batches.classes[used])
        counts = counts[counts > 0]
        sessions = by_class[np.cumsum(counts) - 1 - rng.integers(counts, size=(crops_each, len(counts)))].ravel()
        sums = torch.zeros(classes, self.network.config.embedding_size, device=self.device)
        for some in np.array_split(sessions, -(-len(sessions) // batches.config.batch_size)):
            crops = batches.crops(rng, some)
            sums.index_add_(0, self.here(crops.labels), self.embed(crops).float())
        self.train(was_training)
        return sums / crops_each


class CachedObjective(SpeakerObjective):
    """On cached crops, against fixed centres. The adapters learn or, if there are none, all layers after the front."""

    def __init__(
        self, network: SpeakerNetwork, centres: Tensor, features: FeatureConfig, config: SpeakerTrainingConfig
    ) -> None:
        super().__init__(network, CosineHead(centres.shape[1], len(centres), config.scale), features, config)
        self.head.requires_grad_(False).centres.copy_(centres)
        for frozen in [network] if network.adapters else [*network.backbone.front_layers(), network.whitenings]:
            frozen.requires_grad_(False)
        network.adapters.requires_grad_(True)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # batch norm keeps the statistics under which the centres were made

    def embed(self, crops: Any) -> Tensor:
        with self.autocast():
            fronts = self.here(crops.fronts).float()
            embeddings = self.network.embed_front(fronts.to(product_dtype(fronts)), domains=self.here(crops.domains))
            return self.network.whitenings(embeddings)
