"""The one training loop. Runs differ only in their batches, their objective and what is trainable."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

from crossdiar.compute import choose_precision
from crossdiar.config import ComputeConfig, TrainingConfig
from crossdiar.core.errors import CrossdiarError, Preempted
from crossdiar.jobs.local import usable_cores
from crossdiar.training.checkpoint import TrainingState
from crossdiar.training.events import Events
from crossdiar.training.loading import load_batches
from crossdiar.training.monitor import Monitor
from crossdiar.training.objective import Objective
from crossdiar.training.optimizers import learning_rate, make_optimizers
from crossdiar.training.processes import Processes

CURVE_POINTS = 200
FEWEST_STEPS_BETWEEN_POINTS, MOST_STEPS_BETWEEN_POINTS = 10, 200
MOST_DEV_CHUNKS = 256
MOST_WORKERS = 6

log = logging.getLogger(__name__)

Part = Any  # what the objective takes. Its `labels` have a row for each chunk, and its `weights` scale the loss
DevParts = Callable[[int], Iterable[Part]]  # given the most chunks that it may hold


class BatchSource(Protocol):
    steps_per_pass: int

    @property
    def domain_chance(self) -> float | None:
        """How often a domain head would be right by guessing, where there are domains to tell apart."""

    def __getitem__(self, step: int) -> list[Part]:
        """This process's share of a step's batch."""


class Trainer:
    """An epoch is `steps_per_epoch` steps or, where that is not set, one pass over the data."""

    def __init__(
        self,
        objective: Objective,
        batches: BatchSource,
        config: TrainingConfig,
        compute: ComputeConfig,
        processes: Processes,
    ) -> None:
        if config.batch_size < processes.count:
            raise CrossdiarError(f"a batch of {config.batch_size} is too small for {processes.count} processes")
        self.config, self.compute, self.processes, device = config, compute, processes, processes.device
        self.objective = objective.to(device).train()
        objective.precision = choose_precision(compute.precision, device)
        self.shared: nn.Module = objective
        if processes.count > 1:
            self.shared = DistributedDataParallel(objective, broadcast_buffers=False, gradient_as_bucket_view=True)
        self.parameters = [parameter for parameter in objective.parameters() if parameter.requires_grad]
        matrices, factors = objective.hidden_matrices(), objective.rate_factors()
        optimizers = make_optimizers(self.parameters, matrices, config, objective.precision, factors)
        self.state = TrainingState(objective, optimizers)

        self.batches = batches
        self.steps_per_epoch = config.steps_per_epoch or batches.steps_per_pass
        self.steps = config.epochs * self.steps_per_epoch
        # With lambda 0 the head learns nothing, and its accuracy would pass for a game that the encoder has won.
        domain_chance = batches.domain_chance if objective.domain_weight(1) else None
        self.monitor = Monitor(self.state, processes, self.steps, domain_chance)

    def run(self, checkpoint: Path, history: Path, dev: DevParts | None = None, deadline: float = math.inf) -> None:
        """Train to the end, from the checkpoint if there is one, and leave the averaged weights in the model.

        A single process also ends at `deadline`, on the monotonic clock.
        """
        state, device = self.state, self.processes.device
        if checkpoint.exists():
            state.restore(checkpoint, device)
            self.monitor.start_clock()
            log.info("going on from step %d of %s", state.step, checkpoint)
        events = Events(checkpoint.stem, state.step + 1, wanted=self.processes.is_first)
        with self.processes.catching_stop_signals(), closing(events):
            precision = str(self.objective.precision).removeprefix("torch.")
            log.info("training on %d x %s in %s", self.processes.count, device.type, precision)
            last_save = time.monotonic()
            for parts in self.load():
                overdue = time.monotonic() - last_save >= 60 * self.compute.checkpoint_minutes
                stop, save = self.step(parts, flags=(self.processes.stop_asked, overdue))
                self._observe(dev, events)
                if stop or save or state.step == self.steps:
                    self._save(checkpoint, history)
                    last_save = time.monotonic()
                if stop and state.step < self.steps:
                    raise Preempted(f"stopped by a signal at step {state.step}; run the same command to go on")
                if time.monotonic() > deadline and state.step < self.steps:
                    log.info("the time is up at step %d of %d", state.step, self.steps)
                    self.monitor.check()
                    state.add_to_average()
                    break
        if self.processes.is_first:
            self.monitor.write_history(history)
        self.objective.load_state_dict(state.average)

    def load(self) -> Iterable[list[Part]]:
        steps, on_gpu = range(self.state.step, self.steps), self.processes.device.type == "cuda"
        workers = self.compute.workers
        if workers is None:
            cores = usable_cores() if on_gpu else 0
            workers = min(cores // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1, MOST_WORKERS)
        return load_batches(self.batches.__getitem__, steps, workers, pin_memory=on_gpu)

    def step(self, parts: Sequence[Part], flags: Sequence[bool] = ()) -> list[bool]:
        """One update. Returns for each flag whether any process raised it, so that all act on it together."""
        counts = [sum(float(part.weights.sum()) for part in parts), sum(len(part.labels) for part in parts)]
        frames, chunks, *raised = self.processes.add_up(torch.tensor([*counts, *flags]))
        self._seed_dropout()
        self.objective.progress = self.state.step / self.steps
        rate, domain_weight = self._schedule(self.state.step)
        # DistributedDataParallel averages over the processes, where these losses are to be added.
        scale, domain_scale = self.processes.count / max(frames, 1), self.processes.count / chunks

        sums = []
        for part in parts:
            postpone = part is not parts[-1] and isinstance(self.shared, DistributedDataParallel)
            with self.shared.no_sync() if postpone else nullcontext():  # type: ignore[operator]
                own = self.shared(part)
                (scale * own.loss + domain_weight * domain_scale * own.domain_loss).backward()
            sums.append(torch.stack(own).detach())
        gradient_norm = nn.utils.clip_grad_norm_(self.parameters, self.config.gradient_clip, foreach=True)
        for optimizer in self.state.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate * group.get("factor", 1)
            optimizer.step()
            optimizer.zero_grad()
        self.state.step += 1
        self.monitor.add(torch.stack(sums).sum(0), gradient_norm, frames, chunks)
        return [count > 0 for count in raised]

    def _seed_dropout(self) -> None:
        seed = int(
            np.random.SeedSequence([self.config.seed, self.state.step, self.processes.rank]).generate_state(1)[0]
        )
        device = self.processes.device
        (torch.cuda.manual_seed if device.type == "cuda" else torch.default_generator.manual_seed)(seed)

    def _schedule(self, step: int) -> tuple[float, float]:
        """The learning rate and lambda."""
        rate = learning_rate(self.config, step, self.steps_per_epoch)
        return rate, self.objective.domain_weight((step + 1) / self.steps)

    def _observe(self, dev: DevParts | None, events: Events) -> None:
        step = self.state.step
        epoch, into_epoch = divmod(step, self.steps_per_epoch)
        if not into_epoch and epoch > self.config.epochs - self.config.average_last:
            self.state.add_to_average()
        between_points = min(max(self.steps // CURVE_POINTS, FEWEST_STEPS_BETWEEN_POINTS), MOST_STEPS_BETWEEN_POINTS)
        if into_epoch % between_points:
            return
        rate, domain_weight = self._schedule(step - 1)
        point = {"epoch": step / self.steps_per_epoch, "learning_rate": rate}
        if self.monitor.domain_chance:
            point["lambda"] = domain_weight
        if dev and not into_epoch:
            point["dev_loss"] = self._dev_loss(dev)
        self.monitor.add_point(point)
        events.add(self.state.history[-1])

    @torch.no_grad()
    def _dev_loss(self, dev: DevParts) -> float:
        self.objective.eval()
        totals = torch.zeros(2)
        # Never more than a tenth of an epoch's chunks, so that watching costs little beside training.
        most = min(MOST_DEV_CHUNKS, max(self.steps_per_epoch * self.config.batch_size // 10, 16))
        for part in dev(most):
            totals += torch.stack([self.objective(part).loss.cpu(), part.weights.sum()])
        self.objective.train()
        loss, frames = self.processes.add_up(totals)
        return loss / max(frames, 1)

    def _save(self, checkpoint: Path, history: Path) -> None:
        self.monitor.check()
        if self.processes.is_first:
            self.state.save(checkpoint)
            self.monitor.write_history(history)
        self.processes.wait_for_all()  # torchrun ends the others as soon as one process leaves
