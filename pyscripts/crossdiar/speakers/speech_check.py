"""Tell recordings that have speech from those that have none. Two noises would embed as one and the same voice.

The included EEND judges for every speaker model: it was trained against noise and music, and needs no download.
"""

from collections.abc import Sequence

import numpy as np
import soxr
import torch
from torch import Tensor

from crossdiar import pretrained
from crossdiar.models.folder import load_model
from crossdiar.pipeline.torch_stages import TorchEendSegmenter

WINDOW_SECONDS = 2
THRESHOLD = 0.5
# A long noise has more moments that pass for speech, so the speech needed is a share of the sound, within limits.
LEAST_SHARE, NEEDED_SECONDS = 0.3, (0.4, 60)
MOST_STEADINESS = 0.85  # dev speech stays under 0.8
_BATCH_WINDOWS = 64


class SpeechCheck:
    def __init__(self, device: str) -> None:
        network, config = load_model(pretrained.DIARIZATION)
        self.segmenter = TorchEendSegmenter(network, config.features, device)

    def __call__(self, recordings: Sequence[np.ndarray], sound_seconds: Sequence[float], rate: int) -> np.ndarray:
        """Whether each has speech, (recordings,). `sound_seconds` are their lengths without the pauses.

        The loudest windows come first, and the search ends once there is enough.
        """
        lacking = np.clip(LEAST_SHARE * np.array(sound_seconds), *NEEDED_SECONDS)
        left, size = [_loudest_first(samples, WINDOW_SECONDS * rate) for samples in recordings], 1
        while pending := [(item, each) for item in np.flatnonzero(lacking > 0) for each in left[item][:size]]:
            for first in range(0, len(pending), _BATCH_WINDOWS):
                items, windows = zip(*pending[first : first + _BATCH_WINDOWS], strict=True)
                np.subtract.at(lacking, list(items), self._speech_seconds(np.stack(windows), rate))
            left, size = [own[size:] for own in left], 2 * size
        return lacking <= 0

    def _speech_seconds(self, windows: np.ndarray, rate: int) -> np.ndarray:
        """(windows, samples) -> (windows,)."""
        segmenter, fbank = self.segmenter, self.segmenter.fbank
        assert fbank
        if rate != segmenter.sample_rate:
            windows = np.stack([soxr.resample(window, rate, segmenter.sample_rate) for window in windows])
        margins = (0, 0), (fbank.margin, fbank.margin)
        activity = segmenter.run(fbank(fbank.to_device(np.pad(windows, margins, "symmetric")))).sum(2)
        seconds = (activity > THRESHOLD).sum(1) / segmenter.frame_rate
        return seconds * (_steadiness(torch.from_numpy(windows)).numpy() < MOST_STEADINESS)


def _steadiness(windows: Tensor) -> Tensor:
    """Samples at 8 kHz, (windows, samples) -> how alike the spectrum's peaks are 0.1 s apart, (windows,), up to 1.

    A voice's pitch glides, and that of a tone or a held note does not.
    """
    spectra = torch.fft.rfft(windows.unfold(1, 512, 384) * torch.hann_window(512))[..., 6:192].abs().sqrt()
    peaks = spectra - torch.avg_pool1d(spectra, 9, 1, 4, count_include_pad=False)
    lengths = peaks.norm(dim=2)
    return (peaks[:, 2:] * peaks[:, :-2]).sum((1, 2)) / (lengths[:, 2:] * lengths[:, :-2]).sum(1).clamp_min(1e-9)


def _loudest_first(samples: np.ndarray, length: int) -> list[np.ndarray]:
    """Windows of one length, so that they make a batch. A shorter recording is repeated to fill one."""
    if len(samples) <= length:
        return [np.resize(samples, length)]
    starts = np.linspace(0, len(samples) - length, -(-len(samples) // length)).astype(int)
    return sorted((samples[start : start + length] for start in starts), key=lambda window: -window.var())
