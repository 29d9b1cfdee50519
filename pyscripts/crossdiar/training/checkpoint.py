"""All that a run needs to go on, in one safetensors file that is replaced whole or not at all."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.files import atomic_path, remove_scratch_files

FORMAT = "1"


@dataclass
class TrainingState:
    model: nn.Module
    optimizers: list[torch.optim.Optimizer]
    step: int = 0
    seconds: float = 0
    history: list[dict[str, float]] = field(default_factory=list)
    average: dict[str, Tensor] = field(default_factory=dict)  # of the weights at the ends of the last epochs
    averaged_epochs: int = 0

    def add_to_average(self) -> None:
        self.averaged_epochs += 1
        for name, weights in self.model.state_dict().items():
            mean = self.average.setdefault(name, weights.clone())
            if weights.is_floating_point():  # batch norm also counts its batches
                mean.lerp_(weights, 1 / self.averaged_epochs)

    def save(self, path: Path) -> None:
        groups = {"model": self.model.state_dict(), "average": self.average}
        for number, optimizer in enumerate(self.optimizers):
            groups |= {f"{number}:{index}": state for index, state in optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": value.contiguous() for group, its in groups.items() for name, value in its.items()
        }
        counters = {name: getattr(self, name) for name in ("step", "seconds", "history", "averaged_epochs")}
        remove_scratch_files(path.parent)
        with atomic_path(path, durable=True) as scratch:
            scratch.write_bytes(safetensors.torch.save(tensors, {"format": FORMAT, "counters": json.dumps(counters)}))

    def restore(self, path: Path, device: torch.device) -> None:
        groups: dict[str, dict[str, Any]] = defaultdict(dict)
        try:
            with safetensors.safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                for key in file.keys():  # noqa: SIM118
                    group, _, name = key.partition("/")
                    groups[group][name] = file.get_tensor(key).clone()
        except safetensors.SafetensorError as error:
            raise CrossdiarError(f"{path}: damaged ({error}); remove it to train from the start") from None
        if metadata.get("format") != FORMAT:
            raise CrossdiarError(f"{path}: has format {metadata.get('format')}, and this crossdiar reads {FORMAT}")
        vars(self).update(json.loads(metadata["counters"]))
        self.model.load_state_dict(groups.pop("model"))
        self.average = {name: weights.to(device) for name, weights in groups.pop("average", {}).items()}
        for number, optimizer in enumerate(self.optimizers):
            state = {int(key.partition(":")[2]): its for key, its in groups.items() if key.startswith(f"{number}:")}
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
