"""A model on disk: model.safetensors and config.yaml, which name nothing outside their folder."""

from pathlib import Path
from typing import Literal

import safetensors
import safetensors.torch

from crossdiar.config import (
    AdaptationConfig,
    DecodingConfig,
    FeatureConfig,
    ModelConfig,
    Section,
    read_yaml,
    validate,
    write_yaml,
)
from crossdiar.errors import CrossdiarError
from crossdiar.files import atomic_path
from crossdiar.models.eend import BsacEend

FORMAT = 1
WEIGHTS = "model.safetensors"
CARD = "config.yaml"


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


def refuse_other_config(path: Path) -> None:
    if (path / CARD).exists() and not (path / WEIGHTS).exists():
        raise CrossdiarError(f"{path}: holds a {CARD} that is not a model's; choose another folder")


def save_model(path: Path, network: BsacEend, card: ModelCard) -> None:
    weights = safetensors.torch.save({name: tensor.contiguous() for name, tensor in network.state_dict().items()})
    with atomic_path(path / WEIGHTS) as scratch:
        scratch.write_bytes(weights)
    write_yaml(path / CARD, card)


def read_card(path: Path) -> ModelCard:
    if not ((path / CARD).is_file() and (path / WEIGHTS).is_file()):
        raise CrossdiarError(f"{path}: not a model folder, which has {CARD} and {WEIGHTS}")
    values = read_yaml(path / CARD)
    if values.get("format") != FORMAT:
        raise CrossdiarError(f"{path / CARD}: has format {values.get('format')}, and this crossdiar reads {FORMAT}")
    return validate(ModelCard, values, path / CARD)


def load_model(path: Path) -> tuple[BsacEend, ModelCard]:
    card = read_card(path)
    network = BsacEend(card.model, card.features.num_bins)
    try:
        network.load_state_dict(safetensors.torch.load_file(path / WEIGHTS))
    except (safetensors.SafetensorError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise CrossdiarError(f"{path / WEIGHTS}: damaged, or not the weights that {CARD} describes: {cause}") from None
    return network.eval(), card
