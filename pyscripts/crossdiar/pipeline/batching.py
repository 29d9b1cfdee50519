"""Keep a GPU busy with short recordings: several are decoded at once, and their inputs share the networks' batches."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Lock
from typing import Any, cast

from crossdiar.compute import Array, library_of, likes_big_batches
from crossdiar.data.checks import each_recording
from crossdiar.pipeline.stages import GPU_BLOCK_WINDOWS, Stages

RECORDINGS_AT_ONCE = 8
MOST_CHUNKS = 1024  # in a shared batch of the embedding


class SharedBatches:
    """Wraps a function of a batch, (items, ...) -> (items, ...), for several threads to call.

    Whoever comes while it is at work waits, and the next call takes all that wait with items of the same shape. It is
    never given more items than `most`, or than one caller brought.
    """

    def __init__(self, work: Callable[[Array], Any], most: int) -> None:
        self._work, self._most, self._turn = work, most, Lock()
        self._waiting: deque[tuple[Array, Future[Any]]] = deque()

    def __call__(self, items: Array) -> Any:
        self._waiting.append((items, result := Future[Any]()))
        with self._turn:
            while not result.done():
                self._run_next()
        return result.result()

    def _run_next(self) -> None:
        batch = [self._waiting.popleft()]
        for _ in range(len(self._waiting)):
            items, _ = request = self._waiting.popleft()
            fits = (
                items.shape[1:] == batch[0][0].shape[1:]
                and sum(len(own) for own, _ in batch) + len(items) <= self._most
            )
            (batch if fits else self._waiting).append(request)
        try:
            inputs = [items for items, _ in batch]
            outputs, done = self._work(library_of(inputs[0]).concatenate(inputs)), 0
        except Exception as error:  # it is every caller's
            for _, result in batch:
                result.set_exception(error)
            return
        for items, result in batch:
            result.set_result(outputs[done : (done := done + len(items))])


def sharing_batches(stages: Stages) -> Stages:
    """On a GPU, put both networks behind `SharedBatches`. An EEND with no embedding takes a recording whole."""
    if likes_big_batches(stages.device) and stages.extractor:
        stages.segmenter.run = SharedBatches(stages.segmenter.run, GPU_BLOCK_WINDOWS)
        cast(Any, stages.extractor).of_chunks = SharedBatches(stages.extractor.of_chunks, MOST_CHUNKS)
    return stages


def each_recording_on[Result](
    device: str, names: Sequence[str], work: Callable[[str], Result], what: str
) -> Iterator[tuple[str, Result]]:
    """As `each_recording`, in order. For a GPU, the next few are already under way."""
    if not likes_big_batches(device):
        yield from each_recording(names, work, what)
        return
    pool, started, coming = ThreadPoolExecutor(RECORDINGS_AT_ONCE), deque[Future[Result]](), deque(names)

    def result(name: str) -> Result:
        while coming and len(started) < RECORDINGS_AT_ONCE:
            started.append(pool.submit(copy_context().run, work, coming.popleft()))  # the context has --allow-commands
        return started.popleft().result()

    try:
        yield from each_recording(names, result, what)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
