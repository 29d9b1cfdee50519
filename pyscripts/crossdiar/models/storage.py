"""What all model folders share: model.safetensors and config.yaml, which name nothing outside their folder."""

from pathlib import Path
from typing import TypeVar

import safetensors
import safetensors.torch
from torch import nn

from crossdiar.config import Section, read_yaml, validate, write_yaml
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.model_files import CONFIG_FILE, WEIGHTS, finish_replacing, new_model
from crossdiar.models.migration import FORMAT, migrated

Saved = TypeVar("Saved", bound=Section)


def save_model(path: Path, network: nn.Module, saved: Section, half: bool = False) -> None:
    """`half` stores the matrices in 16 bits, as is also done where that loses nothing."""
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    halves = {name: tensor.half() for name, tensor in tensors.items() if tensor.ndim > 1}
    if half or all(tensor.float().equal(tensors[name]) for name, tensor in halves.items()):
        tensors |= halves
    with new_model(path) as folder:
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(tensors))
        write_yaml(folder / CONFIG_FILE, saved, complete=True)


def read_config_as(saved: type[Saved], path: Path) -> Saved:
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


def load_weights(network: nn.Module, path: Path, base: Path | None = None) -> None:
    """Those that `path` lacks come from `base`."""
    try:
        shared = safetensors.torch.load_file(base / WEIGHTS) if base else {}
        network.load_state_dict(shared | safetensors.torch.load_file(path / WEIGHTS))
    except (safetensors.SafetensorError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise CrossdiarError(
            f"{path / WEIGHTS}: damaged, or not the weights that {CONFIG_FILE} describes: {cause}"
        ) from None
