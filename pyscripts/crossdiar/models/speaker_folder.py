"""A speaker model on disk: the embedding, and with adapters the domain classifier that steers them."""

import hashlib
import io
from pathlib import Path

import torch
from torch import Tensor, nn

from crossdiar.models import campplus, hub
from crossdiar.models.schema import SpeakerConfig
from crossdiar.models.speaker import DomainClassifier, SpeakerNetwork
from crossdiar.models.storage import is_campplus, load_weights, read_speaker_config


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

    def embed_chunks(self, features: Tensor) -> Tensor:
        """(chunks, frames, bins) -> (chunks, dim), before any whitening."""
        return self.network.embed(self.network.normalize(features), domains=self.domains(features))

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


def load_speaker_model(path: Path) -> SpeakerModel:
    """From a folder, or from 3D-Speaker's file of CAM++."""
    model = SpeakerModel(read_speaker_config(path))
    if is_campplus(path):  # a pickle, so it is opened only once its hash is known to be the pinned one
        checkpoint = torch.load(io.BytesIO(hub.read_checked(hub.CAMPPLUS, path)), "cpu", weights_only=True)
        # It has no norm after the pooling, and a new one changes nothing.
        model.network.load_state_dict(model.network.state_dict() | campplus.from_checkpoint(checkpoint))
    else:
        load_weights(model, path)
    return model.eval()
