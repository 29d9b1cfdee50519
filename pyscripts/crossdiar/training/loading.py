"""Read batches ahead of training, in worker processes."""

import logging
from collections.abc import Callable, Iterator

from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from crossdiar.training.processes import ignore_stop_signals

log = logging.getLogger(__name__)


def load_batches[Batch](read: Callable[[int], Batch], steps: range, workers: int, pin_memory: bool) -> Iterator[Batch]:
    """Each step's batch, in order.

    Workers hand batches over in /dev/shm, of which a container may have only 64 MB. When it is full, fewer workers go
    on from the same step, and at last this process alone. A batch depends only on its step, so none changes.
    """
    while workers > 0 and steps:
        for batch in DataLoader(
            _SharedBatches(read),
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            collate_fn=lambda batch: batch,
            pin_memory=pin_memory,
            worker_init_fn=ignore_stop_signals,
            multiprocessing_context="fork",
        ):
            if batch is None:
                workers //= 2
                log.warning(
                    "/dev/shm has no room for the batches, so loading goes on with %d workers, which is slower; "
                    "give a container more, as with Docker's --shm-size",
                    workers,
                )
                break
            yield batch
            steps = steps[1:]
    yield from map(read, steps)


class _SharedBatches[Batch](Dataset[Batch | None]):
    """A step's batch in shared memory, or None if there is no room."""

    def __init__(self, read: Callable[[int], Batch]) -> None:
        self.read = read

    def __getitem__(self, step: int) -> Batch | None:
        batch = self.read(step)
        try:
            _share(batch)  # left to the worker's queue, a failure would lose the batch, and training would wait forever
        except RuntimeError:
            return None
        return batch


def _share(value: object) -> None:
    if isinstance(value, Tensor):
        value.share_memory_()
    elif isinstance(value, list | tuple):
        for each in value:
            _share(each)
