"""Who talks in each frame; and converting between frames that are on or off, and stretches of (start, end)."""

from typing import NamedTuple

import numpy as np


class Activity(NamedTuple):
    values: np.ndarray  # (frames, speakers): how likely it is that each talks
    frame_rate: float  # frames a second

    def at_rate(self, frame_rate: float, seconds: float) -> "Activity":
        """The first `seconds` on a clock that is no faster. A new frame is the mean of those under it."""
        if frame_rate == self.frame_rate:
            return self
        firsts = np.rint(np.arange(np.ceil(seconds * frame_rate - 1e-6)) * self.frame_rate / frame_rate).astype(int)
        firsts = firsts.clip(max=len(self.values) - 1)
        counts = np.diff(firsts, append=len(self.values)).clip(min=1).astype(np.float32)
        return Activity(np.add.reduceat(self.values, firsts) / counts[:, None], frame_rate)


def runs(active: np.ndarray) -> np.ndarray:
    """(frames,) -> (runs, 2): the first frame of each run of True, and the frame after its last."""
    return np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)


def bridge(stretches: np.ndarray, longest_gap: float) -> np.ndarray:
    """Join sorted stretches that overlap, or that lie at most `longest_gap` apart."""
    if not len(stretches):
        return stretches
    starts, ends = stretches[:, 0], np.maximum.accumulate(stretches[:, 1])
    apart = starts[1:] - ends[:-1] > longest_gap
    return np.stack([starts[np.append(True, apart)], ends[np.append(apart, True)]], axis=1)


def ranges(firsts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers of each `range(first, end)` in one array, and beside each the index of its range."""
    counts = ends - firsts
    source = np.repeat(np.arange(len(counts)), counts)
    return np.arange(len(source)) + (ends - counts.cumsum())[source], source


def paint(starts: np.ndarray, ends: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(frames, columns): True where a stretch, measured in frames, covers the middle of the frame."""
    active = np.zeros(shape, bool)
    first, last = (np.ceil(edge - 0.5).clip(0, shape[0]).astype(np.int64) for edge in (starts, ends))
    inside = first < last
    for start, end, column in zip(first[inside].tolist(), last[inside].tolist(), columns[inside].tolist(), strict=True):
        active[start:end, column] = True
    return active
