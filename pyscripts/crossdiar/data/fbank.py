"""Kaldi's log mel filterbank, batched, on any device.

It equals `compute-fbank-feats --dither=0 --snip-edges=false`, so frame i is centred on (i + 0.5) * 10 ms.
lhotse has the same features, more slowly: benchmarks/twins.py times both.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from crossdiar.compute import likes_big_batches
from crossdiar.config import FeatureConfig
from crossdiar.data.audio import INT16_SCALE

FRAMES_PER_SECOND = 100
WINDOWS_PER_SECOND = 40  # 25 ms
NATS_PER_DB = float(np.log(10)) / 10
PREEMPHASIS = 0.97
LOWEST_HZ = 20
_CPU_BLOCK_FRAMES = 1024  # a block's frames and spectra then stay in the cache
_SHORTEST_BLOCK, _LONGEST_BLOCK = 1 << 17, 1 << 22  # samples


class Fbank(nn.Module):
    frame_rate = FRAMES_PER_SECOND
    window: Tensor
    mel_weights: Tensor

    def __init__(self, config: FeatureConfig, hamming: bool = False) -> None:
        super().__init__()
        self.config, self.kind = config, (config, hamming)  # two of one kind give the same features
        self.shift = config.sample_rate // FRAMES_PER_SECOND
        self.length = config.sample_rate // WINDOWS_PER_SECOND
        self.margin = self.length // 2 - self.shift // 2  # how far the first window starts before the audio
        self.fft_size = 1 << (self.length - 1).bit_length()
        window = np.hamming(self.length) if hamming else np.hanning(self.length) ** 0.85  # Povey's
        self.register_buffer("window", torch.from_numpy(window * INT16_SCALE).float(), persistent=False)
        self.register_buffer("mel_weights", _mel_weights(config, self.fft_size), persistent=False)

    def frame_count(self, samples: int) -> int:
        return (samples + self.shift // 2) // self.shift

    def samples_needed(self, frames: int) -> int:
        return (frames - 1) * self.shift + self.length

    def of_recording(self, samples: np.ndarray) -> Tensor:
        """Frames by bins for a whole recording."""
        features = self.window.new_empty(self.frame_count(len(samples)), self.config.num_bins)
        done = 0
        for block in self.of_blocks(np.array_split(samples, len(samples) // _LONGEST_BLOCK + 1)):
            features[done : (done := done + len(block))] = block
        return features

    def of_blocks(self, blocks: Iterable[np.ndarray]) -> Iterator[Tensor]:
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

    def _first_frames(self, audio: np.ndarray, frames: int) -> Tensor:
        return self(torch.from_numpy(audio[: self.samples_needed(frames)]).to(self.window.device)[None])[0]

    def forward(self, audio: Tensor) -> Tensor:
        """Batch by frames by bins, for audio in [-1, 1] that already has its margins."""
        frames = (audio.shape[1] - self.length) // self.shift + 1
        features = audio.new_empty(len(audio), frames, self.config.num_bins)
        rows, step = (len(audio), 1 << 16) if likes_big_batches(audio.device) else (1, _CPU_BLOCK_FRAMES)
        rows = min(max(rows, step // frames), len(audio))
        padded_frames = audio.new_zeros(rows, min(step, frames), self.fft_size)
        for row in range(0, len(audio), rows):
            for first in range(0, frames, step):
                count = min(step, frames - first)
                block = audio[row : row + rows, first * self.shift :][:, : self.samples_needed(count)]
                scratch = padded_frames[: len(block), :count]
                self._fill(features[row : row + rows, first : first + count], block, scratch)
        return features

    def _fill(self, features: Tensor, audio: Tensor, padded_frames: Tensor) -> None:
        # Kaldi removes each frame's mean and then pre-emphasises it. Both are linear and the window starts near zero,
        # so the signal can be pre-emphasised once, and what is left of the mean taken off afterwards.
        emphasised = torch.sub(audio[:, 1:], audio[:, :-1], alpha=PREEMPHASIS)
        means = audio.unfold(1, self.length, self.shift).mean(2, keepdim=True)
        frames = padded_frames[..., 1 : self.length]
        torch.sub(emphasised.unfold(1, self.length - 1, self.shift), means, alpha=1 - PREEMPHASIS, out=frames)
        frames.mul_(self.window[1:])
        squares = torch.view_as_real(torch.fft.rfft(padded_frames)).square_()
        energies = (squares[..., 0] + squares[..., 1]) @ self.mel_weights
        torch.log(energies.clamp_min_(torch.finfo(torch.float32).eps), out=features)


def _mel_weights(config: FeatureConfig, fft_size: int) -> Tensor:
    """Triangles that are evenly spaced, and straight, on the mel scale."""

    def mel(hertz: np.ndarray | float) -> np.ndarray:
        return 1127 * np.log1p(np.asarray(hertz) / 700)

    edges, spacing = np.linspace(mel(LOWEST_HZ), mel(config.sample_rate / 2), config.num_bins + 2, retstep=True)
    distance = np.abs(mel(np.fft.rfftfreq(fft_size, 1 / config.sample_rate))[:, None] - edges[1:-1])
    return torch.from_numpy((1 - distance / spacing).clip(min=0)).float()
