"""Watch a run: its curves, its progress lines, and whether its loss is still a number."""

import json
import logging
import math
import time
from collections import Counter
from pathlib import Path

import torch
from torch import Tensor

from crossdiar.core.errors import Diverged
from crossdiar.core.files import write_lines
from crossdiar.core.progress import SECONDS_BETWEEN_LINES, time_left
from crossdiar.training.checkpoint import TrainingState
from crossdiar.training.processes import Processes

log = logging.getLogger(__name__)


class Monitor:
    """Sums stay on the device until they are needed, because reading one makes the host wait for the GPU."""

    def __init__(self, state: TrainingState, processes: Processes, steps: int, domain_chance: float | None) -> None:
        self.state, self.processes, self.steps, self.domain_chance = state, processes, steps, domain_chance
        self._sums = torch.zeros(4, device=processes.device)  # the objective's three, and the gradient's norm
        self._totals: Counter[str] = Counter()
        self.start_clock()

    def start_clock(self) -> None:
        """From the state's step and seconds, which a checkpoint may have set."""
        self._first_step, self._earlier_seconds = self.state.step, self.state.seconds
        self._started = self._last_line = time.monotonic()

    def add(self, sums: Tensor, gradient_norm: Tensor, frames: float, chunks: float) -> None:
        self._sums += torch.cat([sums, gradient_norm[None]])
        self._totals.update({"frames": round(frames), "chunks": round(chunks)})

    def check(self) -> tuple[float, float, float]:
        """The sums since the last point. Call it before saving anything."""
        loss, domain_loss, domains_right, gradient_norm = self.processes.add_up(self._sums)
        if not math.isfinite(loss + domain_loss + gradient_norm):
            raise Diverged(
                f"the loss or its gradient turned NaN or infinite by step {self.state.step}, so training has stopped; "
                "the last checkpoint stands. A lower learning_rate or precision: float32 may help."
            )
        self.state.seconds = self._earlier_seconds + time.monotonic() - self._started
        return loss, domain_loss, domains_right

    def add_point(self, settings: dict[str, float]) -> None:
        """Add a point to the curves, with the means since the last one."""
        loss, domain_loss, domains_right = self.check()
        point = {"step": self.state.step, "seconds": round(self.state.seconds, 1), **settings}
        point["loss"] = loss / max(self._totals["frames"], 1)
        if self.domain_chance:
            point["domain_loss"] = domain_loss / self._totals["chunks"]
            point["domain_accuracy"] = domains_right / self._totals["chunks"]
            point["domain_chance"] = self.domain_chance
        self.state.history.append(point)
        self._sums.zero_()
        self._totals.clear()
        if time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES or self.state.step == self.steps:
            self._print(point)

    def _print(self, point: dict[str, float]) -> None:
        self._last_line = time.monotonic()
        line = f"step {self.state.step} of {self.steps}: loss {point['loss']:.3f}"
        if dev_losses := [earlier["dev_loss"] for earlier in self.state.history if "dev_loss" in earlier]:
            line += f", dev {dev_losses[-1]:.3f}"
        if self.domain_chance:
            line += f", domain head {point['domain_accuracy']:.0%} right (chance {self.domain_chance:.0%})"
        elapsed, first = self._last_line - self._started, self._first_step
        log.info("%s, %s left", line, time_left(elapsed, self.state.step - first, self.steps - first))

    def write_history(self, path: Path) -> None:
        write_lines(path, map(json.dumps, self.state.history))
