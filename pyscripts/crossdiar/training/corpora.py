"""What training draws chunks from: mixtures rendered as it goes, or stored features. Frames here are 100 ms."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from crossdiar.config import FeatureConfig
from crossdiar.core.activity import paint
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.shard import WHOLE
from crossdiar.data.fbank import Fbank
from crossdiar.data.feature_store import FeatureStore, has_features
from crossdiar.data.labels import as_arrays
from crossdiar.data.layouts import open_folder
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.simulation.plans import Plans, is_plan
from crossdiar.simulation.rendering import DryAudio, gather
from crossdiar.simulation.storing import check_rate, extract_shard, join_extracted


class Chunk(NamedTuple):
    recording: int
    start: int
    frames: int


class Corpus(Protocol):
    path: Path
    fbank_frames: np.ndarray  # of each recording
    has_labels: bool

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> Tensor | DryAudio:
        """Features padded to `frames`, or the audio to make them from."""

    def labels(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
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

    def labels(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        turns = self._plans.placements(chunk.recording)
        starts = turns["start"] / self._samples_per_frame - chunk.start
        ends = starts + turns["length"] / self._samples_per_frame
        shape = (chunk.frames, self._plans.mixtures["gain"].shape[1])
        return paint(starts, ends, turns["track"], shape), np.ones(chunk.frames, bool)


class StoredFeatures:
    def __init__(self, path: Path, config: FeatureConfig, use_labels: bool = True) -> None:
        self.path, self._store, self._bins = path, FeatureStore(path), config.num_bins
        self._names = list(self._store.frames)
        self.fbank_frames = np.array([self._store.frames[name] for name in self._names])
        folder = open_folder(path)
        regions = folder.labelled_regions() if use_labels else {}
        self.has_labels = bool(regions)
        self._turns, self._regions = [], []
        for name in self._names:
            spans, speakers = as_arrays(folder.turns.get(name, []) if name in regions else [])
            self._turns.append((spans * OUTPUTS_PER_SECOND, speakers))
            self._regions.append(np.reshape(regions.get(name, []), (-1, 2)) * OUTPUTS_PER_SECOND)

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> Tensor:
        features = np.zeros((len(chunks), frames * SUBSAMPLING, self._bins), np.float32)
        for chunk, row in zip(chunks, features, strict=True):
            stored = self._store.read(self._names[chunk.recording], chunk.start * SUBSAMPLING, len(row))
            row[: len(stored)] = stored
        return torch.from_numpy(features)

    def labels(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        spans, speakers = self._turns[chunk.recording]
        starts, ends = (spans - chunk.start).T
        talking = paint(starts, ends, speakers, (chunk.frames, speakers.max(initial=0) + 1))
        starts, ends = (self._regions[chunk.recording] - chunk.start).T
        return talking, paint(starts, ends, np.zeros(len(starts), int), (chunk.frames, 1))[:, 0]


def with_features(path: Path, config: FeatureConfig, scratch: Path) -> Path:
    """The folder itself if it holds features of these settings, and else `scratch` once they are extracted there."""
    if has_features(path, config):
        return path
    extract_shard(path, scratch, config, WHOLE)
    join_extracted(path, scratch, config, jobs=1)
    return scratch


def open_corpus(path: Path, config: FeatureConfig, scratch: Path, use_labels: bool = True) -> Corpus:
    corpus: Corpus
    if is_plan(path):
        corpus = RenderedMixtures(path, config)
    else:
        corpus = StoredFeatures(with_features(path, config, scratch), config, use_labels)
    if not corpus.fbank_frames.any():
        raise CrossdiarError(f"{path}: its recordings hold no audio")
    return corpus
