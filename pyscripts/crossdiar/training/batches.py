"""Batches as a function of the seed and the step alone.

So a resumed run needs no sampler state, and any number of processes share out the same batch.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crossdiar.config import SpecAugmentConfig
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.simulation.rendering import DryAudio
from crossdiar.training.corpora import Chunk, Corpus

SOURCE, TARGET = 0, 1


class Part(NamedTuple):
    """Chunks of one domain that go through the model together."""

    inputs: Tensor | DryAudio
    lengths: Tensor | None  # in Fbank frames; None where nothing is padded
    labels: Tensor  # chunk, frame, speaker
    weights: Tensor  # chunk, frame: 1 where the labels count
    masks: tuple[Tensor, Tensor] | None  # SpecAugment: 0 for the frames, and for the bins, that it hides
    domain: int


class Stream:
    """A corpus's chunks without end. Each epoch visits them all, in a new order and with new boundaries."""

    def __init__(self, corpus: Corpus, domain: int, per_step: int, chunk_frames: int, seed: int) -> None:
        self.corpus, self.domain, self.per_step = corpus, domain, per_step
        self._seed = [seed, domain]
        self._frames = -(-corpus.fbank_frames // SUBSAMPLING)
        self.chunk_frames = min(chunk_frames, int(self._frames.max()))
        self._firsts = np.concatenate([[0], np.cumsum(-(-self._frames // self.chunk_frames))])
        self._order = (-1, np.zeros(0, np.int64))

    def __len__(self) -> int:
        return int(self._firsts[-1])

    def chunk(self, number: int, shift: float = 0) -> Chunk:
        """A chunk moves inward rather than run past an end, so only recordings shorter than one need padding."""
        recording = int(np.searchsorted(self._firsts, number, "right")) - 1
        frames = min(int(self._frames[recording]), self.chunk_frames)
        latest = max(int(self.corpus.fbank_frames[recording]) // SUBSAMPLING - frames, 0)
        start = round((number - int(self._firsts[recording]) + shift) * self.chunk_frames)
        return Chunk(recording, min(max(start, 0), latest), frames)

    def spread(self, most: int) -> list[Chunk]:
        """So many chunks at most, evenly over the corpus, and the same each time."""
        numbers = np.linspace(0, len(self) - 1, min(len(self), most)).round().astype(int)
        return [self.chunk(number) for number in numbers.tolist()]

    def draw(self, position: int) -> tuple[Chunk, np.random.Generator]:
        """The chunk at a position in the stream, and the generator for its augmentation."""
        epoch, place = divmod(position, len(self))
        if self._order[0] != epoch:
            self._order = (epoch, np.random.default_rng([*self._seed, 0, epoch]).permutation(len(self)))
        rng = np.random.default_rng([*self._seed, 1, position])
        return self.chunk(int(self._order[1][place]), rng.uniform(-0.5, 0.5)), rng


def fit_speakers(talking: np.ndarray, labelled: np.ndarray, speakers: int) -> tuple[np.ndarray, np.ndarray]:
    """Labels for a model of so many speakers. Of too many, those who talk most stay and the others' frames go.

    A model of one output detects speech, whoever's it is.
    """
    if speakers == 1:
        return talking.sum(axis=1, keepdims=True).clip(max=1), labelled
    if talking.shape[1] <= speakers:
        return np.pad(talking, ((0, 0), (0, speakers - talking.shape[1]))), labelled
    order = np.argsort(-talking[labelled].sum(axis=0), kind="stable")
    return talking[:, order[:speakers]], labelled & (talking[:, order[speakers:]].sum(axis=1) < 0.5)


def make_part(stream: Stream, chunks: Sequence[Chunk], speakers: int, frame_rate: float = OUTPUTS_PER_SECOND) -> Part:
    """Always of the stream's chunk length, so that a chunk is rendered alike whatever stands beside it."""
    frames = stream.chunk_frames
    shape = len(chunks), Chunk(0, 0, frames).frames_at(frame_rate)
    labels, weights, lengths = np.zeros((*shape, speakers), np.float32), np.zeros(shape, np.float32), []
    for row, chunk in enumerate(chunks):
        talking, labelled = fit_speakers(*stream.corpus.labels(chunk, frame_rate), speakers)
        labels[row, : len(talking)], weights[row, : len(talking)] = talking, labelled
        left = int(stream.corpus.fbank_frames[chunk.recording]) - chunk.start * SUBSAMPLING
        lengths.append(min(left, chunk.frames * SUBSAMPLING))
    return Part(
        stream.corpus.inputs(chunks, frames),
        torch.tensor(lengths) if min(lengths) < frames * SUBSAMPLING else None,
        torch.from_numpy(labels),
        torch.from_numpy(weights),
        None,
        stream.domain,
    )


def stripes(rng: np.random.Generator, size: int, extent: int, count: int, widest: int) -> np.ndarray:
    """Ones, but for `count` stripes of zeros within the first `extent`."""
    kept = np.ones(size, np.float32)
    for width in rng.integers(min(widest, extent // 4) + 1, size=count):
        start = rng.integers(extent - width + 1)
        kept[start : start + width] = 0
    return kept


class Batches(torch.utils.data.Dataset[list[Part]]):
    """For each step, this process's share of the batch, in parts of at most `pass_chunks` chunks."""

    def __init__(
        self,
        streams: Sequence[Stream],
        speakers: int,
        num_bins: int,
        augment: SpecAugmentConfig,
        pass_chunks: int,
        rank: int = 0,
        processes: int = 1,
        frame_rate: float = OUTPUTS_PER_SECOND,
    ) -> None:
        self.frame_rate = frame_rate  # of the labels
        self.streams, self.speakers, self.num_bins, self.augment = streams, speakers, num_bins, augment
        self.pass_chunks, self.rank, self.processes = pass_chunks, rank, processes
        self.steps_per_pass = -(-len(streams[-1]) // streams[-1].per_step)  # over the target, where there is one
        sizes = [sum(stream.per_step for stream in streams if stream.domain == domain) for domain in (SOURCE, TARGET)]
        self.domain_chance = max(sizes) / sum(sizes) if all(sizes) else None

    def __getitem__(self, step: int) -> list[Part]:
        parts = []
        dealt = 0
        for stream in self.streams:
            positions = range(step * stream.per_step, (step + 1) * stream.per_step)
            mine = positions[(self.rank - dealt) % self.processes :: self.processes]
            dealt += stream.per_step
            # Short chunks go together, so that most parts need no mask.
            drawn = sorted(map(stream.draw, mine), key=lambda pair: -pair[0].frames)
            for first in range(0, len(drawn), self.pass_chunks):
                chunks, rngs = zip(*drawn[first : first + self.pass_chunks], strict=True)
                masks = self._masks(chunks, rngs, SUBSAMPLING * stream.chunk_frames)
                parts.append(make_part(stream, chunks, self.speakers, self.frame_rate)._replace(masks=masks))
        return parts

    def _masks(
        self, chunks: Sequence[Chunk], rngs: Sequence[np.random.Generator], size: int
    ) -> tuple[Tensor, Tensor] | None:
        augment, bins = self.augment, self.num_bins
        if not (augment.time_masks or augment.frequency_masks):
            return None
        in_time = [
            stripes(rng, size, SUBSAMPLING * chunk.frames, augment.time_masks, augment.time_frames)
            for chunk, rng in zip(chunks, rngs, strict=True)
        ]
        in_frequency = [stripes(rng, bins, bins, augment.frequency_masks, augment.frequency_bins) for rng in rngs]
        return torch.from_numpy(np.stack(in_time)), torch.from_numpy(np.stack(in_frequency))

    def fixed_parts(self, stream: Stream, most_chunks: int) -> Iterator[Part]:
        """This process's share of a dev set's chunks, with no augmentation."""
        chunks = stream.spread(most_chunks)[self.rank :: self.processes]
        for first in range(0, len(chunks), self.pass_chunks):
            yield make_part(stream, chunks[first : first + self.pass_chunks], self.speakers, self.frame_rate)
