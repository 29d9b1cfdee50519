"""Between frames that are on or off, and stretches of (start, end)."""

import numpy as np


def runs(active: np.ndarray) -> np.ndarray:
    """The first frame of each run of True, and the frame after its last."""
    return np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)


def bridge(stretches: np.ndarray, longest_gap: float) -> np.ndarray:
    """Join sorted stretches that overlap, or that lie at most `longest_gap` apart."""
    if not len(stretches):
        return stretches
    starts, ends = stretches[:, 0], np.maximum.accumulate(stretches[:, 1])
    apart = starts[1:] - ends[:-1] > longest_gap
    return np.stack([starts[np.append(True, apart)], ends[np.append(apart, True)]], axis=1)


def paint(starts: np.ndarray, ends: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Frames by columns: True where a stretch, measured in frames, covers the middle of the frame."""
    active = np.zeros(shape, bool)
    first, last = (np.ceil(edge - 0.5).clip(0, shape[0]).astype(np.int64) for edge in (starts, ends))
    inside = first < last
    for start, end, column in zip(first[inside].tolist(), last[inside].tolist(), columns[inside].tolist(), strict=True):
        active[start:end, column] = True
    return active
