"""A diarization model on disk: a segmenter and, where it clusters speakers, an embedding beside it."""

import shutil
from pathlib import Path

from torch import nn

from crossdiar.config import ModelConfig, write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.model_files import CONFIG_FILE, DOMAINS, EMBEDDING, ONNX_EMBEDDING, new_model
from crossdiar.models import hub, pyannet
from crossdiar.models.baselines import CbEend, EdaEend, SaEend
from crossdiar.models.eend import BsacEend, Eend
from crossdiar.models.onnx_weights import initializers
from crossdiar.models.pyannet import PyanNet
from crossdiar.models.schema import PipelineConfig, PyanNetConfig
from crossdiar.models.speaker_folder import load_speaker_model
from crossdiar.models.storage import embedding_of, is_onnx, load_weights, read_config, save_model

SegmentationNetwork = Eend | PyanNet


def make_eend(config: ModelConfig, num_bins: int) -> Eend:
    return {"bsac": BsacEend, "cb": CbEend, "sa": SaEend, "eda": EdaEend}[config.architecture](config, num_bins)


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


def load_large_segmenter() -> PyanNet:
    """From the hub's file, which has been fetched."""
    network = PyanNet()
    network.load_state_dict(pyannet.from_onnx(initializers(hub.read_checked(hub.SEGMENTATION, hub.SEGMENTATION.path))))
    return network.eval()


def load_model(path: Path, base: Path | None = None) -> tuple[Eend, PipelineConfig]:
    """As `load_segmenter`, for the commands that take only an EEND."""
    network, saved = load_segmenter(path, base)
    if not isinstance(network, Eend):
        raise CrossdiarError(f"{path}: its segmenter is segmentation-3.0, and this command takes only an EEND")
    return network, saved


def save_with_embedding(
    path: Path, network: nn.Module, saved: PipelineConfig, embedding: Path | None, half: bool = False
) -> None:
    with new_model(path) as folder:
        if embedding and is_onnx(embedding):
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
