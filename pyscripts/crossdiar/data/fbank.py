"""Kaldi's log mel filterbank, batched, on any device.

It equals `compute-fbank-feats --dither=0 --snip-edges=false`, so frame i is centred on (i + 0.5) * 10 ms.
"""

import numpy as np
import torch
from torch import Tensor, nn

from crossdiar.compute import likes_big_batches
from crossdiar.config import FeatureConfig
from crossdiar.data.audio import INT16_SCALE

FRAMES_PER_SECOND = 100
WINDOWS_PER_SECOND = 40  # 25 ms
PREEMPHASIS = 0.97
LOWEST_HZ = 20
_CPU_BLOCK_FRAMES = 1024  # a block's frames and spectra then stay in the cache


class Fbank(nn.Module):
    window: Tensor
    mel_weights: Tensor

    def __init__(self, config: FeatureConfig) -> None:
        super().__init__()
        self.config = config
        self.shift = config.sample_rate // FRAMES_PER_SECOND
        self.length = config.sample_rate // WINDOWS_PER_SECOND
        self.margin = self.length // 2 - self.shift // 2  # how far the first window starts before the audio
        self.fft_size = 1 << (self.length - 1).bit_length()
        povey = torch.hann_window(self.length, periodic=False, dtype=torch.float64) ** 0.85
        self.register_buffer("window", (povey * INT16_SCALE).float(), persistent=False)
        self.register_buffer("mel_weights", _mel_weights(config, self.fft_size), persistent=False)

    def frame_count(self, samples: int) -> int:
        return (samples + self.shift // 2) // self.shift

    def samples_needed(self, frames: int) -> int:
        return (frames - 1) * self.shift + self.length

    def of_recording(self, samples: np.ndarray) -> Tensor:
        """Frames by bins for a whole recording, mirrored at its ends as Kaldi does."""
        if not (frames := self.frame_count(len(samples))):
            return self.window.new_zeros(0, self.config.num_bins)
        padded = np.pad(samples, (self.margin, self.length), "symmetric")[: self.samples_needed(frames)]
        return self(torch.from_numpy(padded).to(self.window.device)[None])[0]

    def forward(self, audio: Tensor) -> Tensor:
        """Batch by frames by bins, for audio in [-1, 1] that already has its margins."""
        frames = (audio.shape[1] - self.length) // self.shift + 1
        features = audio.new_empty(len(audio), frames, self.config.num_bins)
        rows, step = (len(audio), 1 << 16) if likes_big_batches(audio.device) else (1, _CPU_BLOCK_FRAMES)
        padded_frames = audio.new_zeros(rows, min(step, frames), self.fft_size)
        for row in range(0, len(audio), rows):
            for first in range(0, frames, step):
                count = min(step, frames - first)
                block = audio[row : row + rows, first * self.shift :][:, : self.samples_needed(count)]
                self._fill(features[row : row + rows, first : first + count], block, padded_frames[:, :count])
        return features

    def _fill(self, features: Tensor, audio: Tensor, padded_frames: Tensor) -> None:
        # Kaldi removes each frame's mean and then pre-emphasises it. Both are linear and the window starts at zero,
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
