"""A diarization model on disk."""

from pathlib import Path
from typing import Literal

from crossdiar.config import AdaptationConfig, DecodingConfig, FeatureConfig, ModelConfig, Section
from crossdiar.models.eend import BsacEend
from crossdiar.models.storage import FORMAT, load_weights, read_card_as


class Provenance(Section):
    method: Literal["pretrain", "finetune", "dann"] = "pretrain"
    target_labels: bool = False
    tuned_on: str | None = None


class ModelCard(Section):
    format: int = FORMAT
    provenance: Provenance = Provenance()
    features: FeatureConfig
    model: ModelConfig
    decoding: DecodingConfig
    adaptation: AdaptationConfig  # what `crossdiar adapt` starts from: a small model needs other rates than a large one


def read_card(path: Path) -> ModelCard:
    return read_card_as(ModelCard, path)


def load_model(path: Path) -> tuple[BsacEend, ModelCard]:
    card = read_card(path)
    network = BsacEend(card.model, card.features.num_bins)
    load_weights(network, path)
    return network.eval(), card
