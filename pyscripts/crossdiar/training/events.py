"""Live training curves, as TensorBoard event files."""

import os
from collections.abc import Mapping
from pathlib import Path

from tensorboardX import SummaryWriter

VARIABLE = "CROSSDIAR_TENSORBOARD"  # the folder for them. The recipe's steps set it, and without it none are written


class Events:
    """A run's curves from `first_step` on. Those that a killed run drew past its checkpoint are dropped."""

    def __init__(self, run: str, first_step: int, wanted: bool) -> None:
        folder = os.environ.get(VARIABLE) if wanted else None
        self._writer = folder and SummaryWriter(str(Path(folder, run)), purge_step=first_step, flush_secs=10)

    def add(self, point: Mapping[str, float]) -> None:
        if self._writer:
            for name in point.keys() - {"step"}:
                self._writer.add_scalar(name, point[name], point["step"])

    def close(self) -> None:
        if self._writer:
            self._writer.close()
