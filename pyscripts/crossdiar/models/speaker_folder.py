"""A speaker model on disk: the embedding, and with adapters the domain classifier that steers them."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor, nn

from crossdiar.config import FeatureConfig, Section
from crossdiar.config.files import optional
from crossdiar.config.verification import AdapterConfig, SpeakerModelConfig
from crossdiar.models.speaker import DomainClassifier, SpeakerNetwork
from crossdiar.models.storage import FORMAT, load_weights, read_config_as


class SpeakerConfig(Section):
    format: int = FORMAT
    kind: Literal["speaker"] = "speaker"
    features: FeatureConfig
    model: SpeakerModelConfig
    domains: list[str] = []
    classifier: SpeakerModelConfig | None = None
    adapters: AdapterConfig | None = None
    whitenings: Annotated[int, Field(ge=0, le=1000)] = optional(0)  # one for each time that it was adapted
    threshold: float | None = None  # the cosine at which false alarms equalled misses on a dev set


class SpeakerModel(nn.Module):
    def __init__(self, saved: SpeakerConfig) -> None:
        super().__init__()
        bins, domains = saved.features.num_bins, len(saved.domains)
        self.config, self.network = saved, SpeakerNetwork(saved.model, bins, saved.whitenings)
        self.classifier = DomainClassifier(saved.classifier, bins, domains) if saved.classifier else None
        if saved.adapters:
            self.network.add_adapters(saved.adapters, domains)

    def domains(self, features: Tensor, lengths: Tensor | None = None) -> Tensor | None:
        return self.classifier(features, lengths) if self.classifier else None


def load_speaker_model(path: Path) -> SpeakerModel:
    model = SpeakerModel(read_config_as(SpeakerConfig, path))
    load_weights(model, path)
    return model.eval()
