"""A speaker model on disk: the embedding, and with adapters the domain classifier that steers them."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from crossdiar.config import FeatureConfig, Section
from crossdiar.config.diarization import LinkingConfig
from crossdiar.config.files import optional
from crossdiar.config.verification import AdapterConfig, SpeakerModelConfig
from crossdiar.models import large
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
    threshold: float | None = None  # the cosine from which `verify` takes two recordings for one speaker
    distance: PositiveFloat = optional(LinkingConfig().distance)  # the `linking.distance` that suits it
    utterance_depth_db: PositiveFloat | None = optional(None)  # in place of `model.depth_db`, for `verify` and `embed`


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

    def use_utterance_depth(self) -> None:
        if depth := self.config.utterance_depth_db:
            self.network.config = self.network.config.model_copy(update={"depth_db": depth})

    def checksum(self) -> str:
        """Of the weights and of what shapes their input. Defaults are left out, so a new setting changes nothing."""
        settings = [each.model_dump_json(exclude_defaults=True) for each in (self.config.features, self.network.config)]
        sha256 = hashlib.sha256("".join(settings).encode())
        for name, tensor in sorted(self.state_dict().items()):
            sha256.update(name.encode() + tensor.cpu().numpy().tobytes())
        return sha256.hexdigest()


def read_speaker_config(path: Path) -> SpeakerConfig:
    if not _is_campplus(path):
        return read_config_as(SpeakerConfig, path)
    return SpeakerConfig(
        features=large.FEATURES,
        model=large.EMBEDDING,
        threshold=large.EMBEDDING_THRESHOLD,
        distance=large.EMBEDDING_DISTANCE,
        utterance_depth_db=large.UTTERANCE_DEPTH_DB,
    )


def load_speaker_model(path: Path) -> SpeakerModel:
    """From a folder, or from 3D-Speaker's file of CAM++."""
    model = SpeakerModel(read_speaker_config(path))
    if _is_campplus(path):  # it has no norm after the pooling, and a new one changes nothing
        model.network.load_state_dict(model.network.state_dict() | large.embedding_weights(path))
    else:
        load_weights(model, path)
    return model.eval()


def clustering_distance(path: Path) -> float:
    return LinkingConfig().distance if path.suffix.lower() == ".onnx" else read_speaker_config(path).distance


def _is_campplus(path: Path) -> bool:
    return path.suffix == ".pt" and path.is_file()
