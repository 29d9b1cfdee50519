"""PyanNet (Bredin and Laurent 2021), the network of pyannote's segmentation-3.0, for the weights of its ONNX file."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crossdiar.config.verification import AdapterConfig
from crossdiar.models.adapters import Adapter
from crossdiar.models.schema import PyanNetConfig

SAMPLE_RATE = 16000
FRAME_SAMPLES, REACH_SAMPLES = 270, 991  # from one output frame to the next, and under each
# Its classes are the sets of speakers who may talk at once (Plaquet and Bredin 2023): (classes, local speakers).
POWERSET = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
_FILTERS, _TAPS, _STRIDE = 80, 251, 10  # of the first convolution
_POOL = 3  # steps, of which each convolution keeps the largest


class PyanNet(nn.Module):
    """Its convolutions are 2-D ones of height 1 over channels-last maps, which a CPU runs twice as fast."""

    config, frame_rate, embedding_size = PyanNetConfig(), SAMPLE_RATE / FRAME_SAMPLES, 256

    def __init__(self) -> None:
        super().__init__()
        self.level = nn.GroupNorm(1, 1)
        # The stride becomes the input channels: ten consecutive samples make one step.
        self.bandpass = nn.Conv2d(_STRIDE, _FILTERS, (1, -(-_TAPS // _STRIDE)), bias=False)
        self.convolutions = nn.ModuleList([nn.Conv2d(_FILTERS, 60, (1, 5)), nn.Conv2d(60, 60, (1, 5))])
        self.norms = nn.ModuleList(nn.GroupNorm(channels, channels) for channels in (_FILTERS, 60, 60))
        self.lstm = nn.LSTM(60, 128, 4, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(
            nn.Linear(256, 128), nn.LeakyReLU(), nn.Linear(128, 128), nn.LeakyReLU(), nn.Linear(128, len(POWERSET))
        )
        self.adapters = nn.ModuleList()
        # The filters were learnt as cut-off frequencies, and free taps would not stay band-pass. Their norm is fixed
        # with them, since torch crashes in the backward pass of a channels-last norm whose input needs no gradient.
        for fixed in self.level, self.bandpass, self.norms[0]:
            fixed.requires_grad_(False)

    def add_adapters(self, config: AdapterConfig) -> None:
        """One domain's: before the LSTM, and after it."""
        self.adapters.extend(Adapter(size, -1, 1, config) for size in (self.lstm.input_size, self.embedding_size))

    def hidden_matrices(self) -> list[Tensor]:
        return [weights for weights in self.lstm.parameters() if weights.ndim == 2]

    def bands(self, signals: Tensor, firsts: Sequence[int] = (0,), length: int | None = None) -> Tensor:
        """The layers that never learn, on the windows that start at `firsts`, which are multiples of a frame.

        (signals, samples) -> (signals x windows, steps, filters). By default a window is a whole signal.

        PyanNet levels a window, filters it, and keeps the largest magnitude of each three steps. The filters are
        linear, so here they go once over the whole signal, and each window levels the extremes that they give.
        """
        length, windows = length or signals.shape[1], []
        steps, filter_sums = ((length - _TAPS) // _STRIDE + 1) // _POOL, self.bandpass.weight.sum((1, 2, 3))
        with torch.autocast(signals.device.type, enabled=False):  # bfloat16 would bury the quiet bands in rounding
            signals = signals - signals.mean(1, keepdim=True)
            middles, reaches = self._ranges(signals)
            for first in firsts:
                samples = signals[:, None, first : first + length]
                mean = samples.mean(2, keepdim=True)
                variance = (samples - mean).square_().mean(2, keepdim=True)
                gain = self.level.weight * (variance + self.level.eps).rsqrt()
                offsets, own = (self.level.bias - gain * mean) * filter_sums, first // (_STRIDE * _POOL)
                largest = torch.addcmul(offsets, middles[:, own : own + steps], gain).abs_()
                windows.append(self._activate(0, largest.addcmul_(reaches[:, own : own + steps], gain.abs())))
        return torch.stack(windows, 1).flatten(0, 1)

    def encode(self, bands: Tensor) -> Tensor:
        """(windows, steps, filters) -> (windows, frames, embedding size)."""
        for number, convolution in enumerate(self.convolutions, 1):
            outputs = convolution(bands[:, None].permute(0, 3, 1, 2))[:, :, 0].mT
            bands = self._activate(number, reduce(torch.maximum, _pools(outputs)))
        return self._adapt(1, self.lstm(self._adapt(0, bands))[0])

    def classify(self, frames: Tensor) -> Tensor:
        return self.head(frames).float().log_softmax(2)

    def forward(self, samples: Tensor) -> Tensor:
        """(windows, samples) -> the log-probability of each class, (windows, frames, classes)."""
        return self.classify(self.encode(self.bands(samples)))

    def _adapt(self, place: int, frames: Tensor) -> Tensor:
        return self.adapters[place](frames, frames.new_zeros(1, dtype=torch.long)) if self.adapters else frames

    def _ranges(self, signals: Tensor) -> tuple[Tensor, Tensor]:
        """The middle and the half width of what each filter gives in each pool, both (signals, pools, filters)."""
        steps = F.pad(signals, (0, _STRIDE - 1)).unfold(1, _STRIDE, _STRIDE)[:, None]  # (signals, 1, steps, stride)
        pools = _pools(self.bandpass(steps.permute(0, 3, 1, 2))[:, :, 0].mT)
        highest, lowest = reduce(torch.maximum, pools), reduce(torch.minimum, pools)
        middles = lowest.lerp_(highest, 0.5)
        return middles, highest.sub_(middles)

    def _activate(self, number: int, steps: Tensor) -> Tensor:
        return F.leaky_relu(self.norms[number](steps[:, None].permute(0, 3, 1, 2)))[:, :, 0].mT


def _pools(steps: Tensor) -> tuple[Tensor, ...]:
    """(items, steps, channels) -> the first, second and third step of each pool. `max_pool2d` is far slower."""
    return steps[:, : steps.shape[1] // _POOL * _POOL].unflatten(1, (-1, _POOL)).unbind(2)


def from_onnx(initializers: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    """The ONNX file's weights, in the names and shapes of `PyanNet`."""
    taps = np.pad(initializers["/sincnet/conv1d.0/Concat_2_output_0"], ((0, 0), (0, 0), (0, -_TAPS % _STRIDE)))
    weights = {"bandpass.weight": taps.reshape(_FILTERS, 1, -1, _STRIDE).transpose(0, 3, 1, 2)}
    named = {"level": "wav_norm1d", "convolutions.0": "conv1d.1", "convolutions.1": "conv1d.2"}
    for ours, theirs in (named | {f"norms.{number}": f"norm1d.{number}" for number in range(3)}).items():
        weights |= {f"{ours}.{kind}": initializers[f"sincnet.{theirs}.{kind}"] for kind in ("weight", "bias")}
    for name in "convolutions.0.weight", "convolutions.1.weight":
        weights[name] = weights[name][:, :, None]
    for number, bias in enumerate(("linear.0", "linear.1", "classifier")):
        weights[f"head.{2 * number}.weight"] = initializers[f"onnx::MatMul_{915 + number}"].T
        weights[f"head.{2 * number}.bias"] = initializers[f"{bias}.bias"]
    for layer, first in enumerate((783, 826, 869, 912)):
        biases, inputs, recurrent = (initializers[f"onnx::LSTM_{first + step}"] for step in range(3))
        parts = {"weight_ih": inputs, "weight_hh": recurrent, "bias_ih": biases[:, :512], "bias_hh": biases[:, 512:]}
        for name, both in parts.items():
            for suffix, gates in zip(("", "_reverse"), both, strict=True):
                entry, output, forget, cell = np.split(gates, 4)  # ONNX's order of the gates
                weights[f"lstm.{name}_l{layer}{suffix}"] = np.concatenate([entry, forget, cell, output])
    return {name: torch.tensor(array) for name, array in weights.items()}
