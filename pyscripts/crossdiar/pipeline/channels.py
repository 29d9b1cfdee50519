"""Measure audio as it passes, and tell a channel's own speaker from what leaks in from the others."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from crossdiar.models.eend import OUTPUTS_PER_SECOND

CROSSTALK_DB = 12  # a channel this far below the loudest one holds only its echo
_ECHO_FRAMES = 3  # for which a sound may still ring in another channel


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
                held, size = np.concatenate([held, block]), rate // OUTPUTS_PER_SECOND
                whole, held = np.split(held, [len(held) // size * size])
                self.powers.append(whole.reshape(-1, size).var(axis=1))
            yield block


def without_crosstalk(speech: np.ndarray, meters: Sequence[Meter]) -> np.ndarray:
    """`speech`, frames by channels, less the frames in which a channel is far quieter than another that has speech."""
    powers = np.zeros(speech.shape)
    for column, meter in zip(powers.T, meters, strict=True):
        measured = np.concatenate(meter.powers)[: len(column)]
        column[: len(measured)] = measured
    padded = np.pad(powers, ((_ECHO_FRAMES, 1), (0, 0)))
    recent = np.max([padded[shift : shift + len(powers)] for shift in range(_ECHO_FRAMES + 2)], axis=0)
    loudest = (recent * (speech > 0.1)).max(axis=1, keepdims=True, initial=0)
    return speech * (recent >= loudest * 10 ** (-CROSSTALK_DB / 10))
