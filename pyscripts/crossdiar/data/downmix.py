"""Mix channels down to one, so that none cancels another."""

import numpy as np

HOP_SECONDS = 0.25
CANCELLED = 0.5  # of the power that the mean of unrelated channels would have
_FADE_SECONDS = 0.005
_TESTED_RATE = 2000  # samples a second are enough to compare powers


class Downmix:
    """The channels' mean. In a hop in which they cancel, those that oppose the loudest are inverted first."""

    def __init__(self) -> None:
        self._weights = np.zeros(0, np.float32)  # of the last hop, from which the next one fades

    def __call__(self, block: np.ndarray, rate: int) -> np.ndarray:
        """(frames, channels) -> (frames,)"""
        frames, channels = block.shape
        if channels == 1 or not frames:
            return np.ascontiguousarray(block[:, 0])
        plain = np.full(channels, 1 / channels, np.float32)
        mono = block @ plain
        hops = max(round(frames / (HOP_SECONDS * rate)), 1)
        size = max(frames // hops, 1)
        hops = min(hops, frames)
        cancelled = _cancelled(block[: hops * size].reshape(hops, size, channels), max(rate // _TESTED_RATE, 1))
        if len(self._weights) != channels:
            self._weights = _weights(block[:size]) if cancelled[0] else plain
        if not cancelled.any() and (self._weights == plain).all():
            return mono
        for hop in range(hops):
            span = slice(hop * size, (hop + 1) * size if hop < hops - 1 else frames)
            weights = _weights(block[span]) if cancelled[hop] else plain
            opening = block[span][: round(_FADE_SECONDS * rate)]
            mono[span] = block[span] @ weights
            mono[span][: len(opening)] += np.linspace(1, 0, len(opening)) * (opening @ (self._weights - weights))
            self._weights = weights
        return mono


def _cancelled(hops: np.ndarray, stride: int) -> np.ndarray:
    """(hops, frames, channels) -> (hops,): whether the mean of the channels would lose their sound."""
    some = np.ascontiguousarray(hops[:, ::stride].transpose(2, 0, 1))
    some = some - some.mean(axis=2, keepdims=True)
    total = some.sum(axis=0)
    return np.vecdot(total, total) < CANCELLED * np.vecdot(some, some).sum(axis=0)


def _weights(hop: np.ndarray) -> np.ndarray:
    """(frames, channels) -> (channels,). The first channel that carries the sound keeps its sign."""
    covariance = np.cov(hop.T)
    shared = covariance[covariance.diagonal().argmax()]
    first = np.argmax(np.abs(shared) >= 0.1 * np.abs(shared).max())
    return np.where(shared * shared[first] < 0, -1, 1).astype(np.float32) / len(shared)
