"""Stage 1, segmentation: who talks when within each window. A window's local speakers have no names outside it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from crossdiar.compute import Array
from crossdiar.data.fbank import Fbank
from crossdiar.models.frames import SUBSAMPLING
from crossdiar.pipeline.windows import Block, Windows

Run = Callable[[Array], np.ndarray]  # a network, in torch or in onnxruntime: a batch in, and its outputs out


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


def clearest_frames(earlier: np.ndarray, seconds_each: int, frame_rate: int) -> np.ndarray:
    """The frames of the seconds in which each speaker most surely talks alone, in time order."""
    seconds = earlier[: len(earlier) // frame_rate * frame_rate].reshape(-1, frame_rate, earlier.shape[1]).mean(1)
    alone = 2 * seconds - seconds.sum(1, keepdims=True)
    best = np.argsort(-alone, axis=0, kind="stable")[:seconds_each]
    chosen = np.unique(best[np.take_along_axis(alone, best, 0) > 0.5])
    return (chosen[:, None] * frame_rate + np.arange(frame_rate)).ravel()


def join_segmentations(parts: Sequence[Segmentation]) -> Segmentation:
    starts, kept = (np.concatenate([part.windows[field] for part in parts]) for field in (0, 1))
    windows = parts[0].windows._replace(starts=starts, kept=kept)
    return Segmentation(windows, np.concatenate([part.activity for part in parts]))


class Segmenter(Protocol):
    name: str
    sample_rate: int
    frame_rate: float
    fbank: Fbank | None  # None if it takes samples
    run: Run

    def __call__(self, block: Block) -> Segmentation: ...


class EendSegmenter:
    def __init__(self, run: Run, architecture: str, fbank: Fbank) -> None:
        """`run` is `Eend.activity`."""
        self.run, self.name = run, f"{architecture.upper()}-EEND"
        self.sample_rate = fbank.config.sample_rate
        self.frame_rate: float = fbank.frame_rate // SUBSAMPLING
        self.fbank: Fbank | None = fbank

    def __call__(self, block: Block) -> Segmentation:
        assert self.fbank
        features, windows = block.features(self.fbank), block.windows
        rows = (windows.starts[:, None] - windows.starts[0]) * SUBSAMPLING + np.arange(windows.frames * SUBSAMPLING)
        return Segmentation(windows, self.run(features[rows.clip(max=len(features) - 1)]))
