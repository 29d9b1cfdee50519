"""A diarization model on disk: an EEND and, where it links speakers, an embedding beside it."""

import shutil
from pathlib import Path
from typing import Literal

from crossdiar.config import AdaptationConfig, DecodingConfig, FeatureConfig, ModelConfig, Section
from crossdiar.config.diarization import LinkingConfig
from crossdiar.config.files import optional
from crossdiar.errors import CrossdiarError
from crossdiar.files import atomic_path
from crossdiar.models.baselines import CbEend, EdaEend, SaEend
from crossdiar.models.eend import BsacEend, Eend
from crossdiar.models.speaker_folder import load_speaker_model
from crossdiar.models.storage import FORMAT, load_weights, read_card_as, refuse_other_config, save_model

EMBEDDING, ONNX_EMBEDDING = "embedding", "embedding.onnx"


class Provenance(Section):
    method: Literal["pretrain", "finetune", "dann"] = "pretrain"
    target_labels: bool = False
    tuned_on: str | None = None
    dev_der: float | None = optional(None)


class ModelCard(Section):
    format: int = FORMAT
    provenance: Provenance = Provenance()
    features: FeatureConfig
    model: ModelConfig
    decoding: DecodingConfig
    linking: LinkingConfig | None = optional(None)
    adaptation: AdaptationConfig  # what `crossdiar adapt` starts from: a small model needs other rates than a large one


def make_eend(config: ModelConfig, num_bins: int) -> Eend:
    return {"bsac": BsacEend, "cb": CbEend, "sa": SaEend, "eda": EdaEend}[config.architecture](config, num_bins)


def read_card(path: Path) -> ModelCard:
    return read_card_as(ModelCard, path)


def load_model(path: Path) -> tuple[Eend, ModelCard]:
    card = read_card(path)
    network = make_eend(card.model, card.features.num_bins)
    load_weights(network, path)
    return network.eval(), card


def embedding_of(path: Path, card: ModelCard) -> Path | None:
    if not card.linking:
        return None
    for name in ONNX_EMBEDDING, EMBEDDING:
        if (path / name).exists():
            return path / name
    raise CrossdiarError(f"{path}: its config links speakers, but it has no {EMBEDDING}/; copy the whole folder")


def save_with_embedding(path: Path, network: Eend, card: ModelCard, embedding: Path | None, half: bool = False) -> None:
    """The card goes last, so a folder that has it is whole."""
    refuse_other_config(path)
    if embedding and embedding.suffix.lower() == ".onnx":
        with atomic_path(path / ONNX_EMBEDDING) as scratch:
            shutil.copyfile(embedding, scratch)
    elif embedding:
        speaker_model = load_speaker_model(embedding)
        save_model(path / EMBEDDING, speaker_model, speaker_model.card, half)
        (path / ONNX_EMBEDDING).unlink(missing_ok=True)
    save_model(path, network, card, half)
