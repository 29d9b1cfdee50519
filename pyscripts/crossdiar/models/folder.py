"""A diarization model on disk: a segmenter and, where it clusters speakers, an embedding beside it."""

import re
import shutil
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, PositiveFloat
from torch import nn

from crossdiar.config import AdaptationConfig, DecodingConfig, FeatureConfig, ModelConfig, Section, write_yaml
from crossdiar.config.diarization import LinkingConfig
from crossdiar.config.files import optional
from crossdiar.config.verification import AdapterConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.model_files import DOMAINS, EMBEDDING, ONNX_EMBEDDING, new_model
from crossdiar.models.baselines import CbEend, EdaEend, SaEend
from crossdiar.models.eend import BsacEend, Eend
from crossdiar.models.pyannet import PyanNet, PyanNetConfig
from crossdiar.models.speaker_folder import load_speaker_model
from crossdiar.models.storage import CONFIG_FILE, FORMAT, load_weights, read_config_as, save_model

AUTO_DOMAIN, SOURCE_DOMAIN = "auto", "source"

SegmentationNetwork = Eend | PyanNet


def check_domain_name(name: str) -> str:
    """It names a folder too."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name) or name in (AUTO_DOMAIN, SOURCE_DOMAIN):
        raise CrossdiarError(f"{name!r} cannot name a domain: use letters, digits and -, and neither auto nor source")
    return name


class Provenance(Section):
    method: str = "pretrain"
    target_labels: bool = False
    tuned_on: str | None = None
    dev_der: float | None = optional(None)


class Signature(Section):
    """Of a domain's audio. pipeline/domains.py makes and uses it."""

    mean: list[float]
    spread: list[PositiveFloat]
    limit: float


class PipelineConfig(Section):
    format: int = FORMAT
    provenance: Provenance = Provenance()
    features: FeatureConfig
    model: ModelConfig | PyanNetConfig
    decoding: DecodingConfig
    linking: LinkingConfig | None = optional(None)
    adaptation: AdaptationConfig  # what `crossdiar adapt` starts from: a small model needs other rates than a large one
    domains: list[Annotated[str, AfterValidator(check_domain_name)]] = optional([])
    adapters: AdapterConfig | None = optional(None)  # this and the next are a domain's
    signature: Signature | None = optional(None)


def make_eend(config: ModelConfig, num_bins: int) -> Eend:
    return {"bsac": BsacEend, "cb": CbEend, "sa": SaEend, "eda": EdaEend}[config.architecture](config, num_bins)


def read_config(path: Path) -> PipelineConfig:
    return read_config_as(PipelineConfig, path)


def load_segmenter(path: Path, base: Path | None = None) -> tuple[SegmentationNetwork, PipelineConfig]:
    """A domain's folder has only its adapters, and `base` has the rest."""
    saved = read_config(path)
    network: SegmentationNetwork
    if isinstance(saved.model, PyanNetConfig):
        if not saved.linking:
            raise CrossdiarError(f"{path / CONFIG_FILE}: lacks the linking section, which segmentation-3.0 needs")
        network = PyanNet()
    else:
        network = make_eend(saved.model, saved.features.num_bins)
    if saved.adapters:
        network.add_adapters(saved.adapters)
    load_weights(network, path, base)
    return network.eval(), saved


def load_model(path: Path, base: Path | None = None) -> tuple[Eend, PipelineConfig]:
    """As `load_segmenter`, for the commands that take only an EEND."""
    network, saved = load_segmenter(path, base)
    if not isinstance(network, Eend):
        raise CrossdiarError(f"{path}: its segmenter is segmentation-3.0, and this command takes only an EEND")
    return network, saved


def embedding_of(path: Path, saved: PipelineConfig) -> Path | None:
    if not saved.linking:
        return None
    for name in ONNX_EMBEDDING, EMBEDDING:
        if (path / name).exists():
            return path / name
    raise CrossdiarError(f"{path}: its config links speakers, but it has no {EMBEDDING}/; copy the whole folder")


def save_with_embedding(
    path: Path, network: nn.Module, saved: PipelineConfig, embedding: Path | None, half: bool = False
) -> None:
    with new_model(path) as folder:
        if embedding and embedding.suffix.lower() == ".onnx":
            shutil.copyfile(embedding, folder / ONNX_EMBEDDING)
        elif embedding:
            speaker_model = load_speaker_model(embedding)
            save_model(folder / EMBEDDING, speaker_model, speaker_model.config, half)
        save_model(folder, network, saved, half)


def save_with_domains(
    out: Path, network: nn.Module, saved: PipelineConfig, embedding: Path | None, model: Path | None
) -> None:
    """The domains that `saved` names are copied from the folder `model`."""
    with new_model(out) as folder:
        for name in saved.domains:
            assert model
            adapted, its_saved = load_segmenter(path := model / DOMAINS / name, model)
            _save_domain(folder, name, adapted, its_saved, embedding_of(path, its_saved))
        save_with_embedding(folder, network, saved, embedding)


def add_domain(
    model: Path, name: str, network: SegmentationNetwork, saved: PipelineConfig, embedding: Path | None
) -> None:
    """`model` is a folder from `new_model`, and `network` is the model's own, with adapters."""
    _save_domain(model, name, network, saved, embedding)
    own = read_config(model)
    write_yaml(model / CONFIG_FILE, own.model_copy(update={"domains": sorted({*own.domains, name})}), complete=True)


def _save_domain(
    model: Path, name: str, network: SegmentationNetwork, saved: PipelineConfig, embedding: Path | None
) -> None:
    adapters = nn.ModuleDict({"adapters": network.adapters})
    shutil.rmtree(model / DOMAINS / name, ignore_errors=True)
    save_with_embedding(model / DOMAINS / name, adapters, saved.model_copy(update={"domains": []}), embedding)
