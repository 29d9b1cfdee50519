"""One model's six stages, in order. The first two run the networks; the rest are quick, and settings steer them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crossdiar.clustering.labels import SpeakerCount
from crossdiar.clustering.names import People, centroids_of, guided
from crossdiar.compute import likes_big_batches, map_on_cores
from crossdiar.config.diarization import LinkingConfig
from crossdiar.core.activity import Activity
from crossdiar.core.result import Diarization, numbered_speakers
from crossdiar.core.vectors import unit
from crossdiar.data.fbank import Fbank
from crossdiar.models.choice import Model, StoredModel
from crossdiar.pipeline.babble import without_babble
from crossdiar.pipeline.binarization import binarize
from crossdiar.pipeline.chunks import Chunks, cut_chunks, join_chunks
from crossdiar.pipeline.clustering import cluster
from crossdiar.pipeline.embedding import embed_chunks
from crossdiar.pipeline.fsa import require_k2
from crossdiar.pipeline.loading import load_extractor, load_segmenter
from crossdiar.pipeline.reconstruction import reconstruct
from crossdiar.pipeline.segmentation import Segmentation, join_segmentations
from crossdiar.pipeline.windows import Block, Windows, cut_blocks

CPU_BLOCK_WINDOWS, GPU_BLOCK_WINDOWS = 8, 128


class Segmented(NamedTuple):
    """What the networks make of a recording. No setting of clustering or binarization has touched it yet."""

    segmentation: Segmentation
    chunks: Chunks | None = None  # without them, the segmentation is one window over the whole recording
    embeddings: np.ndarray = np.zeros((0, 0), np.float32)  # (chunks, dim), before the transform
    seconds: float = 0
    domain: str | None = None

    @property
    def chunk_middles(self) -> np.ndarray:
        """In seconds, (chunks,)."""
        assert self.chunks
        return (self.chunks.start + self.chunks.end) / 2 / self.segmentation.windows.frame_rate


class Clustered(NamedTuple):
    embeddings: np.ndarray  # (chunks, dim), after the transform
    weights: np.ndarray  # (chunks,): about the seconds of clean speech in each
    labels: np.ndarray  # (chunks,)


class Stages:
    drops_babble = True

    def __init__(self, model: Model | StoredModel, device: str) -> None:
        self.config, self.device = model.config, device
        self.segmenter = load_segmenter(model, device)
        self.extractor = load_extractor(model.embedding, device) if model.config.linking and model.embedding else None
        if model.config.decoding.decoder == "k2":
            require_k2()

    @property
    def sample_rate(self) -> int:
        """The highest that any of the networks takes."""
        return max(self.segmenter.sample_rate, self.extractor.fbank.config.sample_rate if self.extractor else 0)

    @property
    def only_fbank(self) -> Fbank | None:
        """The features that serve every stage, if there are such."""
        fbank = self.segmenter.fbank
        return fbank if fbank and (not self.extractor or self.extractor.fbank.kind == fbank.kind) else None

    def segment(self, signal: Iterable[np.ndarray], rate: int) -> Segmented:
        """Segmentation and embedding. The signal is samples, or the frames of `only_fbank`, in parts of any size."""
        if not (self.extractor and (linking := self.config.linking)):
            from crossdiar.pipeline.tracing import trace_speakers  # which imports torch

            return Segmented(trace_speakers(self.segmenter, signal, self.config.decoding.window_seconds))
        frame_rate = self.segmenter.frame_rate
        frames, hop = round(linking.window_seconds * frame_rate), round(linking.hop_seconds * frame_rate)
        batch = GPU_BLOCK_WINDOWS if likes_big_batches(self.device) else CPU_BLOCK_WINDOWS
        blocks = cut_blocks(signal, rate, frame_rate, frames, hop, batch)
        if not (parts := list(map_on_cores(self.segment_block, blocks, self.device))):
            return Segmented(Segmentation(Windows.whole(0, frame_rate), np.zeros((1, 0, 1), np.float32)))
        segmentations, chunks, embeddings = zip(*parts, strict=True)
        return Segmented(
            join_segmentations(segmentations),
            join_chunks(chunks, [len(each.activity) for each in segmentations]),
            np.concatenate([each for each in embeddings if len(each)] or embeddings),
        )

    def segment_block(self, block: Block) -> tuple[Segmentation, Chunks, np.ndarray]:
        assert self.extractor
        segmentation = self.segmenter(block)
        if self.drops_babble:
            segmentation = without_babble(segmentation, block, self.extractor.fbank)
        chunks, times = cut_chunks(segmentation, self.extractor.fbank.frame_rate)
        return segmentation, chunks, embed_chunks(self.extractor, block, times)

    def decide(
        self, segmented: Segmented, count: SpeakerCount | None = None, people: People | None = None
    ) -> Diarization:
        """The last four stages. Speakers get their embeddings, and enrolled `people` their names."""
        if not (segmented.chunks and len(segmented.embeddings)):
            return self.binarize(self.activity(segmented, count), segmented.seconds, count)
        embeddings, weights, labels = self.cluster(segmented, count)
        names: list[str | None] = [None] * (labels.max() + 1)
        if people:
            labels, names = guided(embeddings, weights, labels, people, count_of(count, self.config.linking))
        activity = reconstruct(segmented.segmentation, segmented.chunks, labels)
        result = self.binarize(activity, segmented.seconds, count, [str(label) for label in range(len(names))])
        return _with_speakers(result, centroids_of(embeddings, weights, labels)[0], names, people)

    def activity(
        self, segmented: Segmented, count: SpeakerCount | None = None, linking: LinkingConfig | None = None
    ) -> Activity:
        """The transform, clustering and reconstruction, with the model's own `linking` unless another is given."""
        segmentation, chunks = segmented.segmentation, segmented.chunks
        if not (chunks and self.extractor and (linking or self.config.linking)):
            return Activity(segmentation.activity[0], segmentation.windows.frame_rate)
        return reconstruct(segmentation, chunks, self.cluster(segmented, count, linking).labels)

    def cluster(
        self, segmented: Segmented, count: SpeakerCount | None = None, linking: LinkingConfig | None = None
    ) -> Clustered:
        """The transform and clustering, of a recording that has chunks."""
        chunks, linking = segmented.chunks, linking or self.config.linking
        assert chunks and self.extractor and linking
        embeddings = self.extractor.transform(segmented.embeddings)
        labels = cluster(segmented.segmentation, chunks, embeddings, linking, count_of(count, linking))
        return Clustered(embeddings, _weights(chunks), labels)

    def centroid(self, segmented: Segmented, speaker: Activity) -> np.ndarray:
        """The embedding, (dim,), of the chunks in which one speaker talks, whose activity is (frames, 1)."""
        chunks = segmented.chunks
        assert chunks and self.extractor
        middles = segmented.chunk_middles * speaker.frame_rate
        weights = _weights(chunks) * (speaker.values[:, 0].take(middles.astype(int), mode="clip") + 1e-3)
        return unit(weights @ self.extractor.transform(segmented.embeddings))

    def binarize(
        self, activity: Activity, seconds: float, count: SpeakerCount | None = None, names: Sequence[str] = ()
    ) -> Diarization:
        result = binarize(activity, seconds, self.config.decoding, count.most if count else None, names)
        result.model = {
            "segmentation": self.segmenter.name,
            "embedding": self.extractor.name if self.extractor else None,
        }
        return result


def _with_speakers(
    result: Diarization, centroids: np.ndarray, names: Sequence[str | None], people: People | None
) -> Diarization:
    """From a result whose speakers are cluster labels, such as "0", with each cluster's centroid and enrolled name.

    Its speakers are put in the order in which they first talk, and those who have no name are numbered in that order.
    """
    order = list(dict.fromkeys(turn.speaker for turn in result))
    result.posteriors = result.posteriors[:, [result.speakers.index(label) for label in order]]
    result.speakers, result.enrolled = order, [label for label in order if names[int(label)]]
    result.embeddings = {label: centroids[int(label)] for label in order}
    strangers = numbered_speakers(people.names if people else ())
    return result.renamed({label: names[int(label)] or next(strangers) for label in order})


def count_of(given: SpeakerCount | None, linking: LinkingConfig | None) -> SpeakerCount:
    """The user's limits, or else the model's."""
    fixed = linking and linking.num_speakers
    return given or (SpeakerCount(fixed, fixed) if fixed else SpeakerCount())


def _weights(chunks: Chunks) -> np.ndarray:
    return (chunks.alone * chunks.clean + 0.01).astype(np.float32)
