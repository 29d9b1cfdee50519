"""What speaker models and domain classifiers minimise: cross-entropy with an angular margin."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from crossdiar.config import FeatureConfig
from crossdiar.config.verification import SpeakerTrainingConfig
from crossdiar.models.speaker import CosineHead, DomainClassifier, SpeakerNetwork, with_known
from crossdiar.simulation.rendering import mix
from crossdiar.training.crops import Crops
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
        return [] if self.classifier else self.network.hidden_matrices()

    def embed(self, crops: Crops) -> Tensor:
        features = self.fbank(mix(crops.inputs, self.device)) + self.here(crops.equalizers)[:, None]
        if crops.pitches is not None:
            features = features @ self.here(crops.pitches)
        normalized = self.network.normalize(features, gains=self.here(crops.levels))
        normalized *= self.here(crops.masks[0])[:, :, None] * self.here(crops.masks[1])[:, None, self.network.bins]
        with self.autocast():
            domains = with_known(self.classifier(features), self.here(crops.domains)) if self.classifier else None
            return self.network(normalized, domains=domains)

    def forward(self, crops: Crops) -> Sums:
        ramp = min(self.progress / self.config.margin_ramp, 1) if self.config.margin_ramp else 1
        embeddings, labels = self.embed(crops), self.here(crops.labels)
        with self.autocast():
            logits = self.head(embeddings, labels, ramp * self.config.margin)
        nothing = torch.zeros((), device=self.device)
        return Sums(F.cross_entropy(logits, labels, reduction="sum"), nothing, nothing)
