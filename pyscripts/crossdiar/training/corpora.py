"""What training draws chunks from: mixtures rendered as it goes, stored features, or stored samples.

A chunk is measured in the EEND's frames, whichever network it is for. Its labels come on that network's own clock.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from crossdiar.config import FeatureConfig
from crossdiar.core.activity import paint
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.progress import progress
from crossdiar.core.shard import WHOLE
from crossdiar.data.audio import INT16_SCALE, read_audio
from crossdiar.data.checks import checked_once
from crossdiar.data.fbank import Fbank
from crossdiar.data.feature_store import FeatureStore, has_features
from crossdiar.data.folder import DataFolder
from crossdiar.data.labels import as_arrays
from crossdiar.data.layouts import open_folder
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.simulation.bank import Bank, Session, write_part
from crossdiar.simulation.plans import Plans, is_plan
from crossdiar.simulation.rendering import DryAudio, gather
from crossdiar.simulation.storing import check_rate, extract_shard, join_extracted


class Chunk(NamedTuple):
    recording: int
    start: int
    frames: int

    def frames_at(self, frame_rate: float) -> int:
        return int(self.frames * (frame_rate / OUTPUTS_PER_SECOND))

    def paint(self, spans: np.ndarray, columns: np.ndarray, width: int, frame_rate: float) -> np.ndarray:
        """Stretches of its recording in the EEND's frames, (stretches, 2) -> (frames at `frame_rate`, width)."""
        starts, ends = (spans - self.start).T * (frame_rate / OUTPUTS_PER_SECOND)
        return paint(starts, ends, columns, (self.frames_at(frame_rate), width))


class Corpus(Protocol):
    path: Path
    fbank_frames: np.ndarray  # of each recording
    has_labels: bool

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> Tensor | DryAudio:
        """Features padded to `frames`, or the audio to make them from, with Fbank's margins."""

    def labels(self, chunk: Chunk, frame_rate: float = OUTPUTS_PER_SECOND) -> tuple[np.ndarray, np.ndarray]:
        """Who talks (frames by speakers, however many), and which frames are labelled."""


class RenderedMixtures:
    has_labels = True

    def __init__(self, path: Path, config: FeatureConfig) -> None:
        self.path, self._plans, self._fbank = path, Plans(path), Fbank(config)
        check_rate(self._plans, config)
        self._samples_per_frame = config.sample_rate // OUTPUTS_PER_SECOND
        self.fbank_frames = self._plans.mixtures["length"].astype(np.int64) // self._fbank.shift

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> DryAudio:
        stretches = [(chunk.recording, chunk.start * self._samples_per_frame - self._fbank.margin) for chunk in chunks]
        return gather(self._plans, stretches, self._fbank.samples_needed(frames * SUBSAMPLING))

    def labels(self, chunk: Chunk, frame_rate: float = OUTPUTS_PER_SECOND) -> tuple[np.ndarray, np.ndarray]:
        turns = self._plans.placements(chunk.recording)
        starts, ends = turns["start"], turns["start"] + turns["length"]
        spans = np.stack([starts, ends], axis=1) / self._samples_per_frame
        talking = chunk.paint(spans, turns["track"], self._plans.mixtures["gain"].shape[1], frame_rate)
        return talking, np.ones(len(talking), bool)


class _LabelledFolder:
    def __init__(self, folder: DataFolder, names: Sequence[str]) -> None:
        regions = folder.labelled_regions()
        self.path, self.has_labels = folder.path, bool(regions)
        self._turns, self._regions = [], []
        for name in names:
            spans, speakers = as_arrays(folder.turns.get(name, []) if name in regions else [])
            self._turns.append((spans * OUTPUTS_PER_SECOND, speakers))
            self._regions.append(np.reshape(regions.get(name, []), (-1, 2)) * OUTPUTS_PER_SECOND)

    def labels(self, chunk: Chunk, frame_rate: float = OUTPUTS_PER_SECOND) -> tuple[np.ndarray, np.ndarray]:
        (spans, speakers), regions = self._turns[chunk.recording], self._regions[chunk.recording]
        talking = chunk.paint(spans, speakers, speakers.max(initial=0) + 1, frame_rate)
        return talking, chunk.paint(regions, np.zeros(len(regions), int), 1, frame_rate)[:, 0]


class StoredFeatures(_LabelledFolder):
    def __init__(self, folder: DataFolder, config: FeatureConfig) -> None:
        self._store, self._bins = FeatureStore(folder.path), config.num_bins
        self._names = list(self._store.frames)
        self.fbank_frames = np.array([self._store.frames[name] for name in self._names])
        super().__init__(folder, self._names)

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> Tensor:
        features = np.zeros((len(chunks), frames * SUBSAMPLING, self._bins), np.float32)
        for chunk, row in zip(chunks, features, strict=True):
            stored = self._store.read(self._names[chunk.recording], chunk.start * SUBSAMPLING, len(row))
            row[: len(stored)] = stored
        return torch.from_numpy(features)


class StoredSamples(_LabelledFolder):
    """For a network that takes no features. The audio is decoded once, into a bank in `scratch`."""

    def __init__(self, folder: DataFolder, config: FeatureConfig, scratch: Path) -> None:
        names, rate = sorted(folder.audio), config.sample_rate
        clips = ([read_audio(folder.audio[name], rate)[0]] for name in progress(names, "reading audio"))
        write_part(scratch, WHOLE, rate, ((Session("", 1, ""), clip) for clip in clips))
        self._bank, self._fbank = Bank(scratch), Fbank(config)
        self.fbank_frames = self._bank.clips["length"].astype(np.int64) // self._fbank.shift
        super().__init__(folder, names)

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> Tensor:
        samples = np.zeros((len(chunks), self._fbank.samples_needed(frames * SUBSAMPLING)), np.int16)
        for chunk, row in zip(chunks, samples, strict=True):
            first = chunk.start * SUBSAMPLING * self._fbank.shift - self._fbank.margin
            self._bank.read_clip(row, chunk.recording, first)
        return torch.from_numpy(samples / np.float32(INT16_SCALE))


def with_features(path: Path, config: FeatureConfig, scratch: Path) -> Path:
    """The folder itself if it holds features of these settings, and else `scratch` once they are extracted there."""
    if has_features(path, config):
        return path
    extract_shard(path, scratch, config, WHOLE)
    join_extracted(path, scratch, config, jobs=1)
    return scratch


def open_corpus(
    path: Path,
    config: FeatureConfig,
    scratch: Path,
    use_labels: bool = True,
    *,
    as_samples: bool = False,
    unlabelled: Collection[str] = (),
) -> Corpus:
    """`as_samples` is for a network that takes no features. The labels of the `unlabelled` recordings are left out."""
    corpus: Corpus
    if is_plan(path):
        corpus = RenderedMixtures(path, FeatureConfig(sample_rate=Plans(path).sample_rate) if as_samples else config)
    else:
        folder = checked_once(open_folder(path)) if as_samples else open_folder(with_features(path, config, scratch))
        folder = folder.without_labels(unlabelled if use_labels else folder.audio)
        corpus = StoredSamples(folder, config, scratch) if as_samples else StoredFeatures(folder, config)
    if not corpus.fbank_frames.any():
        raise CrossdiarError(f"{path}: its recordings hold no audio")
    return corpus
