"""Kaldi's log mel filterbank, batched, for numpy's arrays or for tensors on any device.

It equals `compute-fbank-feats --dither=0 --snip-edges=false`, so frame i is centred on (i + 0.5) * 10 ms.
lhotse has the same features, more slowly: benchmarks/twins.py times both.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import scipy
from numpy.lib.stride_tricks import as_strided

from crossdiar.compute import Array, library_of, likes_big_batches
from crossdiar.config import FeatureConfig
from crossdiar.data.audio import INT16_SCALE

FRAMES_PER_SECOND = 100
WINDOWS_PER_SECOND = 40  # 25 ms
NATS_PER_DB = float(np.log(10)) / 10
PREEMPHASIS = 0.97
LOWEST_HZ = 20
_LEAST_ENERGY = float(np.finfo(np.float32).eps)
_CPU_BLOCK_SAMPLES = 96 << 10  # of a block's padded frames, which then stay in the cache with their spectra
_SHORTEST_BLOCK, _LONGEST_BLOCK = 1 << 17, 1 << 22  # samples


class Fbank:
    frame_rate = FRAMES_PER_SECOND

    def __init__(self, config: FeatureConfig, hamming: bool = False, device: str = "cpu") -> None:
        """The features of a recording are numpy's arrays on the CPU, and tensors on any other `device`."""
        self.device = device
        self.config, self.kind = config, (config, hamming)  # two of one kind give the same features
        self.shift = config.sample_rate // FRAMES_PER_SECOND
        self.length = config.sample_rate // WINDOWS_PER_SECOND
        self.margin = self.length // 2 - self.shift // 2  # how far the first window starts before the audio
        self.fft_size = 1 << (self.length - 1).bit_length()
        window = np.hamming(self.length) if hamming else np.hanning(self.length) ** 0.85  # Povey's
        # It makes up for the scale of the orthonormal FFT, which alone numpy computes in float32.
        self._window = np.pad(window * INT16_SCALE * self.fft_size**0.5, (0, self.fft_size - self.length)).astype("f4")
        self.mel_weights = _mel_weights(config, self.fft_size)  # (FFT bins, bins)
        self._constants: dict[object, tuple[Array, Array]] = {}

    def frame_count(self, samples: int) -> int:
        return (samples + self.shift // 2) // self.shift

    def samples_needed(self, frames: int) -> int:
        return (frames - 1) * self.shift + self.length

    def of_recording(self, samples: np.ndarray) -> Array:
        """(samples,) -> (frames, bins)."""
        return self.of_parts(np.array_split(samples, len(samples) // _LONGEST_BLOCK + 1))

    def of_parts(self, parts: Iterable[np.ndarray]) -> Array:
        """The same, for a recording that comes in parts of any size."""
        nothing = self.to_device(np.zeros((0, self.config.num_bins), np.float32))
        return library_of(nothing).concatenate([nothing, *self.of_blocks(parts)])

    def of_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[Array]:
        """The frames of a recording as its samples come, mirrored at its ends as Kaldi does."""
        held, samples, frames = np.zeros(0, np.float32), 0, 0
        margin = self.margin  # that is still to be put before the first sample
        for block in blocks:
            held, samples = np.concatenate([held, block]), samples + len(block)
            if (ready := (len(held) - 2 * self.length) // self.shift) > 0 and len(held) > _SHORTEST_BLOCK:
                held, margin = np.pad(held, (margin, 0), "symmetric") if margin else held, 0
                yield self._first_frames(held, ready)
                held, frames = held[ready * self.shift :], frames + ready
        if left := self.frame_count(samples) - frames:
            yield self._first_frames(np.pad(held, (margin, self.length), "symmetric"), left)

    def to_device(self, array: np.ndarray) -> Array:
        if self.device == "cpu":
            return array
        import torch

        return torch.from_numpy(array).to(self.device)

    def _first_frames(self, audio: np.ndarray, frames: int) -> Array:
        return self(self.to_device(audio[None, : self.samples_needed(frames)]))[0]

    def __call__(self, audio: Array) -> Array:
        """Audio in [-1, 1] that already has its margins, (items, samples) -> (items, frames, bins), of its own kind."""
        xp, like = library_of(audio), {"dtype": audio.dtype, "device": audio.device}
        frames = (audio.shape[1] - self.length) // self.shift + 1
        features = xp.empty((len(audio), frames, self.config.num_bins), **like)
        cached_frames = _CPU_BLOCK_SAMPLES // self.fft_size
        rows, step = (len(audio), 1 << 16) if likes_big_batches(audio.device) else (1, cached_frames)
        rows = min(max(rows, step // frames), len(audio))
        padded_frames = xp.zeros((rows, min(step, frames), self.fft_size), **like)
        for row in range(0, len(audio), rows):
            for first in range(0, frames, step):
                count = min(step, frames - first)
                block = audio[row : row + rows, first * self.shift :][:, : self.samples_needed(count)]
                scratch = padded_frames[: len(block), :count]
                self._fill(features[row : row + rows, first : first + count], block, scratch)
        return features

    def _fill(self, features: Array, audio: Array, padded_frames: Array) -> None:
        xp, (window, mel_weights) = library_of(audio), self._constants_for(audio)
        # Kaldi removes each frame's mean and then pre-emphasises it. Both are linear and the window starts near zero,
        # so the signal can be pre-emphasised once, and what is left of the mean taken off afterwards.
        emphasised = audio[:, 1:] - PREEMPHASIS * audio[:, :-1]
        rest = (1 - PREEMPHASIS) / self.length * xp.einsum("ift->if", self._frames(audio, self.length))[:, :, None]
        xp.subtract(self._frames(emphasised, self.length - 1), rest, out=padded_frames[..., 1 : self.length])
        padded_frames *= window
        squares = xp.fft.rfft(padded_frames, norm="ortho").view(audio.dtype)  # real and imaginary parts by turns
        squares *= squares
        powers = (squares[..., ::2] + squares[..., 1::2]).reshape(-1, self.fft_size // 2 + 1)
        energies = (mel_weights @ powers.T).clip(min=_LEAST_ENERGY)  # (bins, frames)
        features[:] = xp.log(energies, out=energies).T.reshape(features.shape)

    def _frames(self, audio: Array, length: int) -> Array:
        """(items, samples) -> a view, (items, frames, length)."""
        if isinstance(audio, np.ndarray):
            shape, (row, sample) = (len(audio), (audio.shape[1] - length) // self.shift + 1, length), audio.strides
            return as_strided(audio, shape, (row, self.shift * sample, sample))
        return audio.unfold(1, length, self.shift)

    def _constants_for(self, audio: Array) -> tuple[Array, Array]:
        """The window and the mel weights, in the audio's library and on its device."""
        if audio.device not in self._constants:
            if isinstance(audio, np.ndarray):  # a dense product would wake BLAS's threads, which crowd out the caller's
                self._constants[audio.device] = self._window, scipy.sparse.csr_array(self.mel_weights.T)
            else:
                self._constants[audio.device] = audio.new_tensor(self._window), audio.new_tensor(self.mel_weights.T)
        return self._constants[audio.device]


def _mel_weights(config: FeatureConfig, fft_size: int) -> np.ndarray:
    """Triangles that are evenly spaced, and straight, on the mel scale."""

    def mel(hertz: np.ndarray | float) -> np.ndarray:
        return 1127 * np.log1p(np.asarray(hertz) / 700)

    edges, spacing = np.linspace(mel(LOWEST_HZ), mel(config.sample_rate / 2), config.num_bins + 2, retstep=True)
    fft_mels = mel(np.fft.rfftfreq(fft_size, 1 / config.sample_rate))
    offsets = fft_mels[:, None] - edges[1:-1]
    return (1 - abs(offsets) / spacing).clip(min=0).astype(np.float32)
