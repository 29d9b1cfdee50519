"""The processes of one training job: a single one, or those that torchrun started."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as distributed
from torch import Tensor

from crossdiar.compute import choose_device
from crossdiar.core.errors import CrossdiarError

STOP_SIGNALS = (signal.SIGTERM, signal.SIGUSR1)


@dataclass
class Processes:
    device: torch.device
    rank: int = 0
    count: int = 1
    stop_asked: bool = False

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def add_up(self, values: Tensor) -> list[float]:
        """Sum over the processes."""
        values = values.to("cpu", torch.float64, copy=True)
        if self.count > 1:
            distributed.all_reduce(values)
        return values.tolist()

    def wait_for_all(self) -> None:
        self.add_up(torch.zeros(1))

    @contextmanager
    def catching_stop_signals(self) -> Iterator[None]:
        """A scheduler's signal only sets `stop_asked`, so that the step in hand is finished and saved."""
        numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()  # no other may
        earlier = [signal.signal(number, lambda *_: setattr(self, "stop_asked", True)) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, earlier, strict=True):
                signal.signal(number, handler)


def ignore_stop_signals(_worker: int) -> None:
    """For loader processes: Slurm signals them too, and they must last until the checkpoint is written."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def join_processes(device_name: str) -> Iterator[Processes]:
    if (count := int(os.environ.get("WORLD_SIZE", 1))) == 1:
        yield Processes(choose_device(device_name))
        return
    if device_name != "cpu" and torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        if device.index >= torch.cuda.device_count():
            raise CrossdiarError(f"more training processes on this node than its {torch.cuda.device_count()} GPUs")
        torch.cuda.set_device(device)
        choose_device("cuda")  # tries this process's own GPU: one process on the CPU would hang the others
    else:
        device = choose_device(device_name)
    # Counts travel over gloo, so that adding them up does not make the host wait for the GPU.
    distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    if rank := distributed.get_rank():
        logging.getLogger("crossdiar").setLevel(logging.ERROR)
    try:
        yield Processes(device, rank, count)
    finally:
        distributed.destroy_process_group()
