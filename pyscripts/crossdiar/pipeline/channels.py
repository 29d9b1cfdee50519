"""Measure audio as it passes, and tell a channel's own speaker from what leaks in from the others."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

import numpy as np

from crossdiar.core.errors import CrossdiarError

FRAMES_PER_SECOND = 10
SAME_DB = 1  # channels whose difference in level stays within this hold the same sound
_ECHO_FRAMES = 3  # for which a sound may still ring in another channel
_LOUD_DB = 20  # below the loud frames' level, within which a leak is measured
_FAINTEST_LEAK_DB = 50  # anything fainter is background
_AUDIBLE_DB = 6  # above the background
_SILENCE = 1e-12


class Meter:
    def __init__(self, with_levels: bool = False) -> None:
        self.seconds, self.with_levels = 0.0, with_levels
        self.powers: list[np.ndarray] = [np.zeros(0)]  # of each 100 ms

    def watch(self, blocks: Iterable[tuple[np.ndarray, int]]) -> Iterator[np.ndarray]:
        samples, held = 0, np.zeros(0, np.float32)
        for block, rate in blocks:
            samples += len(block)
            self.seconds = samples / rate
            if self.with_levels:
                held, size = np.concatenate([held, block]), rate // FRAMES_PER_SECOND
                whole, held = np.split(held, [len(held) // size * size])
                self.powers.append(whole.reshape(-1, size).var(axis=1))
            yield block


def without_crosstalk(speech: np.ndarray, meters: Sequence[Meter]) -> np.ndarray:
    """(frames, channels) -> the same, with 0 where a channel's speech is only what leaks in from another."""
    powers = np.zeros(speech.shape)
    for column, meter in zip(powers.T, meters, strict=True):
        measured = np.concatenate(meter.powers)[: len(column)]
        column[: len(measured)] = measured
    levels = 10 * np.log10(powers + _SILENCE)
    padded = np.pad(levels, ((_ECHO_FRAMES, 1), (0, 0)), constant_values=-np.inf)
    recent = np.max([padded[shift : shift + len(levels)] for shift in range(_ECHO_FRAMES + 2)], axis=0)
    talking, own = speech > 0.1, np.ones(speech.shape, bool)
    for source, other in permutations(range(len(meters)), 2):
        if not (talking[:, source] & talking[:, other]).any():
            continue
        if _are_same(levels[:, source], levels[:, other]):
            raise CrossdiarError(
                f"channels {source + 1} and {other + 1} are the same sound, so they cannot be two speakers; "
                "leave out --channels-are-speakers"
            )
        own[:, other] &= ~(talking[:, source] & _is_leak(recent[:, source], recent[:, other], talking[:, source]))
    return speech * own


def _are_same(first: np.ndarray, second: np.ndarray) -> bool:
    """Levels in dB, (frames,). One is a copy at any gain, or they are equal where loud, as after a codec."""
    louder, difference = np.maximum(first, second), first - second
    sounding, loud = louder > louder.max() - _FAINTEST_LEAK_DB, louder >= np.percentile(louder, 99) - _LOUD_DB
    low, high = np.percentile(difference[sounding], [1, 99])
    return bool(high - low < SAME_DB or np.percentile(np.abs(difference[loud]), 99) < SAME_DB)


def _is_leak(source: np.ndarray, other: np.ndarray, talking: np.ndarray) -> np.ndarray:
    """Levels in dB, (frames,) -> whether `other` is nearer to its usual level under the source's speech than to par."""
    below = source - other
    if not (leading := talking & (below > 0)).any():
        return np.zeros(len(source), bool)
    loud = leading & (source >= np.percentile(source[leading], 95) - _LOUD_DB)
    is_leak = below > min(np.median(below[loud]), _FAINTEST_LEAK_DB) / 2
    # In a pause both have only their background, which tells nothing, so the last frame with sound decides.
    audible = (source > np.percentile(source, 5) + _AUDIBLE_DB) | (other > np.percentile(other, 5) + _AUDIBLE_DB)
    return is_leak[np.maximum.accumulate(np.arange(len(source)) * (audible | is_leak))]
