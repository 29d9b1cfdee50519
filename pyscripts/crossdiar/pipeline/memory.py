"""The chunks of a stream's past that are kept for clustering, with the windows over them. Their number is bounded."""

import numpy as np

from crossdiar.clustering.online import worth_keeping
from crossdiar.pipeline.chunks import Chunks
from crossdiar.pipeline.segmentation import Segmentation, join_segmentations

MOST_CHUNKS = 400  # about eight minutes of speech


class Memory:
    """It keeps windows about a hop apart, so that clustering has the evidence that it has of a whole recording."""

    def __init__(self, hop: int) -> None:
        self._hop = hop  # in the segmenter's frames
        self._windows: list[Segmentation] = []  # of one window each, in time order
        self._chunks = Chunks(*np.zeros((len(Chunks._fields), 0), int))
        self.embeddings = np.zeros((0, 0), np.float32)  # (chunks, dim), after the transform
        self.labels = np.zeros(0, int)  # (chunks,): by the latest clustering
        self.given = np.zeros(0, int)  # (chunks,): the labels that they had when their turns came out

    def followed_by(
        self, latest: Segmentation, chunks: Chunks, embeddings: np.ndarray
    ) -> tuple[Segmentation, Chunks, np.ndarray]:
        """Take a new window, and return what is remembered and then its chunks, as if they were one recording."""
        self._add_window(latest)
        return join_segmentations(self._windows), *self._plus(chunks, embeddings)

    def add(self, chunks: Chunks, embeddings: np.ndarray, labels: np.ndarray, end: int) -> float:
        """Remember what lies before the frame `end` of the latest window's chunks, and return its seconds."""
        ends = chunks.end.clip(max=end)
        shares = (ends - chunks.start) / (chunks.end - chunks.start)
        order = np.argsort(chunks.start + ends, kind="stable")
        if not len(new := order[shares[order] > 0]):
            return 0
        added = _select(chunks._replace(end=ends, alone=chunks.alone * shares), new)
        chunks, embeddings = self._plus(added, embeddings[new])
        labels, given = np.append(self.labels, labels[new]), np.append(self.given, labels[new])
        kept = worth_keeping(labels, given, MOST_CHUNKS)
        self._chunks, self.embeddings = _select(chunks, kept), embeddings[kept]
        self.labels, self.given = labels[kept], given[kept]
        return float(added.alone.sum())

    def _add_window(self, latest: Segmentation) -> None:
        """It takes over the chunks of the one before, if it lies over them and leaves no more than a hop."""
        (start,), _, frames, _ = latest.windows
        starts, chunks = [each.windows.starts[0] for each in self._windows], self._chunks
        moved = chunks.window == len(starts) - 1
        if moved.any() and (chunks.start[moved] >= start).all() and start - [0, *starts][-2] <= self._hop:
            earlier = self._windows[-1].activity[0, start - starts[-1] :]
            same_speaker = (earlier.T @ latest.activity[0, : len(earlier)]).argmax(1)
            chunks.window[moved], chunks.speaker[moved] = len(starts), same_speaker[chunks.speaker[moved]]
        needed, numbers = np.unique(np.append(chunks.window, len(starts)), return_inverse=True)
        self._windows = [*(_padded(self._windows[each], frames) for each in needed[:-1]), latest]
        self._chunks = chunks._replace(window=numbers[:-1])

    def _plus(self, chunks: Chunks, embeddings: np.ndarray) -> tuple[Chunks, np.ndarray]:
        """The remembered ones, and then these of the latest window."""
        chunks = chunks._replace(window=np.full(len(chunks.window), len(self._windows) - 1))
        joined = Chunks(*map(np.concatenate, zip(self._chunks, chunks, strict=True)))
        return joined, np.concatenate([self.embeddings.reshape(-1, embeddings.shape[1]), embeddings])


def _select(chunks: Chunks, which: np.ndarray) -> Chunks:
    return Chunks(*(field[which] for field in chunks))


def _padded(one: Segmentation, frames: int) -> Segmentation:
    """A stream's first windows are short."""
    if not (missing := frames - one.windows.frames):
        return one
    return Segmentation(one.windows._replace(frames=frames), np.pad(one.activity, ((0, 0), (0, missing), (0, 0))))
