"""Stage 1, segmentation: who talks when within each window. A window's local speakers have no names outside it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F

from crossdiar.compute import autocast, choose_precision
from crossdiar.config import FeatureConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models import pyannet
from crossdiar.models.eend import Eend, has_sound
from crossdiar.models.folder import SegmentationNetwork
from crossdiar.pipeline.windows import Block, Windows


class Segmentation(NamedTuple):
    windows: Windows
    activity: np.ndarray  # (windows, frames, local speakers): how likely it is that each talks

    def talking(self) -> np.ndarray:
        """The activity as yes or no. Where someone talks and the segmenter wavers over who, it is the likeliest."""
        likeliest = self.activity == self.activity.max(2, keepdims=True)
        return (self.activity > 0.5) | (likeliest & (self.activity.sum(2, keepdims=True) > 0.5))

    def speaker_count(self) -> np.ndarray:
        """How many talk in each frame of the recording, (frames,). A window counts least at its edges."""
        starts, _, frames, _ = self.windows
        taper = np.minimum(np.arange(frames), np.arange(frames)[::-1]).clip(max=frames / 4) + 0.2
        places, weights = (starts[:, None] + np.arange(frames)).ravel(), np.tile(taper, len(starts))
        return (np.bincount(places, weights * self.activity.sum(2).ravel()) / np.bincount(places, weights)).astype("f4")


def talking_alone(talking: np.ndarray) -> np.ndarray:
    return talking & (talking.sum(-1, keepdims=True) == 1)


def join_segmentations(parts: Sequence[Segmentation]) -> Segmentation:
    starts, kept = (np.concatenate([part.windows[field] for part in parts]) for field in (0, 1))
    windows = parts[0].windows._replace(starts=starts, kept=kept)
    return Segmentation(windows, np.concatenate([part.activity for part in parts]))


class Segmenter(Protocol):
    name: str
    sample_rate: int
    frame_rate: float
    fbank: Fbank | None  # None if it takes samples

    def __call__(self, block: Block) -> Segmentation: ...


def make_segmenter(network: SegmentationNetwork, features: FeatureConfig, device: torch.device) -> Segmenter:
    return EendSegmenter(network, features, device) if isinstance(network, Eend) else PyanNetSegmenter(network, device)


class EendSegmenter:
    def __init__(self, network: Eend, features: FeatureConfig, device: torch.device) -> None:
        self.network, self.precision = network.to(device).eval(), choose_precision("auto", device)
        self.name, self.sample_rate = f"{network.config.architecture.upper()}-EEND", features.sample_rate
        self.frame_rate: float = network.frame_rate
        self.fbank: Fbank | None = Fbank(features).to(device)

    @torch.inference_mode()
    def __call__(self, block: Block) -> Segmentation:
        assert self.fbank
        features, windows = block.features(self.fbank), block.windows
        step = round(self.fbank.frame_rate / self.frame_rate)
        rows = (windows.starts[:, None] - windows.starts[0]) * step + np.arange(windows.frames * step)
        inputs = features[torch.from_numpy(rows.clip(max=len(features) - 1))]  # (windows, Fbank frames, bins)
        with autocast(inputs.device, self.precision):
            logits = self.network(inputs)
        return Segmentation(windows, (logits.float().sigmoid() * has_sound(inputs)[:, :, None]).cpu().numpy())


class PyanNetSegmenter:
    name, sample_rate, frame_rate = "segmentation-3.0", pyannet.SAMPLE_RATE, pyannet.SAMPLE_RATE / pyannet.FRAME_SAMPLES
    fbank: Fbank | None = None

    def __init__(self, network: pyannet.PyanNet, device: torch.device) -> None:
        self.network, self.device, self.precision = network.to(device).eval(), device, choose_precision("auto", device)

    @torch.inference_mode()
    def __call__(self, block: Block) -> Segmentation:
        windows, overhang = block.windows, pyannet.REACH_SAMPLES - pyannet.FRAME_SAMPLES
        length = max(windows.frames, 2) * pyannet.FRAME_SAMPLES + overhang  # its normalisation needs two frames
        # A frame reaches past its own samples on both sides, so half the overhang in front centres it on them.
        samples = F.pad(torch.from_numpy(block.samples(self.sample_rate)), (overhang // 2, length)).to(self.device)
        firsts = (windows.starts - windows.starts[0]) * pyannet.FRAME_SAMPLES
        with autocast(self.device, self.precision):
            classes = self.network(torch.stack([samples[first : first + length] for first in firsts]))
        return Segmentation(windows, classes[:, : windows.frames].exp().cpu().numpy() @ pyannet.POWERSET)
