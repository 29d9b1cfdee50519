"""What all model folders share: model.safetensors and config.yaml, which name nothing outside their folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from crossdiar.config import Section, read_yaml, validate, write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.model_files import CONFIG_FILE, EMBEDDING, ONNX_EMBEDDING, WEIGHTS, finish_replacing, new_model
from crossdiar.models import large
from crossdiar.models.migration import FORMAT, migrated
from crossdiar.models.schema import PipelineConfig, SpeakerConfig

if TYPE_CHECKING:
    from torch import nn


def save_model(path: Path, network: nn.Module, saved: Section, half: bool = False) -> None:
    """`half` stores the matrices in 16 bits, as is also done where that loses nothing."""
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    halves = {name: tensor.half() for name, tensor in tensors.items() if tensor.ndim > 1}
    if half or all(tensor.float().equal(tensors[name]) for name, tensor in halves.items()):
        tensors |= halves
    with new_model(path) as folder:
        (folder / WEIGHTS).write_bytes(safetensors.numpy.save({name: own.numpy() for name, own in tensors.items()}))
        write_yaml(folder / CONFIG_FILE, saved, complete=True)


def read_config(path: Path) -> PipelineConfig:
    return _read_config_as(PipelineConfig, path)


def read_speaker_config(path: Path) -> SpeakerConfig:
    return large.EMBEDDING if is_campplus(path) else _read_config_as(SpeakerConfig, path)


def is_campplus(embedding: Path) -> bool:
    return embedding.suffix == ".pt" and embedding.is_file()


def is_onnx(embedding: Path) -> bool:
    return embedding.suffix.lower() == ".onnx"


def embedding_of(path: Path, saved: PipelineConfig) -> Path | None:
    if not saved.linking:
        return None
    for name in ONNX_EMBEDDING, EMBEDDING:
        if (path / name).exists():
            return path / name
    raise CrossdiarError(f"{path}: its config links speakers, but it has no {EMBEDDING}/; copy the whole folder")


def _read_config_as[Saved: Section](saved: type[Saved], path: Path) -> Saved:
    finish_replacing(path)
    if not ((path / CONFIG_FILE).is_file() and (path / WEIGHTS).is_file()):
        raise CrossdiarError(f"{path}: not a model folder, which has {CONFIG_FILE} and {WEIGHTS}")
    values = migrated(read_yaml(path / CONFIG_FILE))
    if values.get("format") != FORMAT:
        raise CrossdiarError(
            f"{path / CONFIG_FILE}: has format {values.get('format')}, and this crossdiar reads 1 to {FORMAT}"
        )
    if ("kind" in values) != ("kind" in saved.model_fields):
        found, wanted = ("speaker", "diarization") if "kind" in values else ("diarization", "speaker")
        raise CrossdiarError(f"{path}: is a {found} model, where a {wanted} model is needed")
    return validate(saved, values, path / CONFIG_FILE)


def read_weights(path: Path, base: Path | None = None) -> dict[str, np.ndarray]:
    """Those that `path` lacks come from `base`."""
    with _naming_damage(path):
        return (read_weights(base) if base else {}) | safetensors.numpy.load_file(path / WEIGHTS)


def load_weights(network: nn.Module, path: Path, base: Path | None = None) -> None:
    import torch

    with _naming_damage(path):
        network.load_state_dict({name: torch.from_numpy(own) for name, own in read_weights(path, base).items()})


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (safetensors.SafetensorError, RuntimeError, TypeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise CrossdiarError(
            f"{path / WEIGHTS}: damaged, or not the weights that {CONFIG_FILE} describes: {cause}"
        ) from None
