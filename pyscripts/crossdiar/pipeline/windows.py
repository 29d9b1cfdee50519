"""Cut a recording, as it is decoded, into the overlapping windows that a segmenter takes.

A block is the audio under a batch of windows. Only the blocks in hand are held in memory.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import soxr

from crossdiar.compute import Array
from crossdiar.data.fbank import Fbank


class Windows(NamedTuple):
    """Times are in the segmenter's frames, from the start of the recording."""

    starts: np.ndarray  # (windows,)
    kept: np.ndarray  # (windows, 2): the middle part that each answers for. These parts tile the recording
    frames: int  # of each window
    frame_rate: float

    @classmethod
    def whole(cls, frames: int, frame_rate: float) -> Windows:
        """One window over the whole recording."""
        return cls(np.zeros(1, int), np.array([[0, frames]]), frames, frame_rate)


@dataclass
class Block:
    """It starts with its first window. Each stage takes it in the form that it needs, which is computed once."""

    signal: np.ndarray  # samples, (samples,); or stored Fbank, (frames, bins)
    rate: int  # rows of the signal a second
    windows: Windows
    _features: dict[object, Array] = field(default_factory=dict)

    @property
    def start_seconds(self) -> float:
        return self.windows.starts[0] / self.windows.frame_rate

    def samples(self, sample_rate: int) -> np.ndarray:
        return self.signal if sample_rate == self.rate else soxr.resample(self.signal, self.rate, sample_rate)

    def features(self, fbank: Fbank) -> Array:
        """(frames, bins)."""
        if fbank.kind not in self._features:
            self._features[fbank.kind] = features_of(self.signal, self.rate, fbank)
        return self._features[fbank.kind]


def features_of(signal: np.ndarray, rate: int, fbank: Fbank) -> Array:
    """Samples or stored Fbank -> (frames, bins), with at least one frame."""
    if signal.ndim == 2:
        return fbank.to_device(signal)
    samples = signal if rate == fbank.config.sample_rate else soxr.resample(signal, rate, fbank.config.sample_rate)
    return fbank.of_recording(np.pad(samples, (0, fbank.shift)) if len(samples) < fbank.shift else samples)


def cut_blocks(
    signal: Iterable[np.ndarray], rate: int, frame_rate: float, frames: int, hop: int, batch: int
) -> Iterator[Block]:
    """Windows of `frames` every `hop`, `batch` of them to a block, from a signal that comes in parts of any size.

    The last window ends with the recording, so that all are of one length. A shorter recording is one window.
    """
    held: np.ndarray | None = None
    held_from = first = kept_from = 0  # in rows of the signal; the next window's start; the end of what is kept

    def row(frame: int) -> int:
        return round(frame * rate / frame_rate) - held_from

    def block(signal: np.ndarray, starts: np.ndarray, frames: int, is_last: bool) -> Block:
        ends = starts + (frames + hop) // 2
        ends[-1] = starts[-1] + frames if is_last else ends[-1]
        windows = Windows(starts, np.stack([np.append(kept_from, ends[:-1]), ends], axis=1), frames, frame_rate)
        return Block(signal[row(starts[0]) : row(starts[-1] + frames)], rate, windows)

    for part in signal:
        held = part if held is None else np.concatenate([held, part])
        while len(held) > row(first + (batch - 1) * hop + frames):
            yield (full := block(held, first + hop * np.arange(batch), frames, is_last=False))
            first, kept_from = first + batch * hop, full.windows.kept[-1, 1]
            done = row(first - hop)  # the last window of all may start before the next one would
            held, held_from = held[done:], held_from + done
    if held is not None and len(held):
        total = max(math.ceil((held_from + len(held)) * frame_rate / rate - 1e-6), kept_from + 1)
        last = max(total - frames, 0)
        yield block(held, np.append(np.arange(first, last, hop), last), min(frames, total), is_last=True)
