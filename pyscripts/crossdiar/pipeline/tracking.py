"""From a stream's latest window to activity in which each speaker keeps one column for good."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from crossdiar.clustering import online
from crossdiar.clustering.labels import SpeakerCount, renumbered
from crossdiar.clustering.names import centroids_of
from crossdiar.compute import as_numpy
from crossdiar.config.diarization import LinkingConfig
from crossdiar.models.frames import SUBSAMPLING
from crossdiar.pipeline.chunks import Chunks
from crossdiar.pipeline.clustering import cluster, gather_evidence
from crossdiar.pipeline.memory import Memory
from crossdiar.pipeline.reconstruction import reconstruct
from crossdiar.pipeline.segmentation import Segmentation, clearest_frames
from crossdiar.pipeline.stages import Clustered, Stages
from crossdiar.pipeline.windows import Block, Windows

EDGE_SECONDS = 0.75  # a chunk this near to a window's end may yet grow, and is cut and embedded again in the next
RECLUSTER_SHARE, RECLUSTER_SECONDS = 0.05, (1, 10)  # of new speech between clusterings: of the memory, within limits
# Of the offline doubt about small clusters, by embedding. To wait until a new speaker is sure costs their first turns,
# but with less doubt a weaker embedding splits speakers.
CHANCE_SHARES = {"CAM++": 0.3}
SECONDS_FOR_EACH = 15  # of speech for each speaker asked for, before so many clusters are made
RECENT_SECONDS, CLEAREST_SECONDS = 20, 10  # that an EEND with no embedding is shown again; the latter of each speaker


def make_tracker(stages: Stages, count: SpeakerCount) -> ClusterTracker | EendTracker:
    """A tracker takes a block of one window, whose kept part is being decided -> (frames from there on, labels)."""
    return ClusterTracker(stages, count) if stages.extractor else EendTracker(stages, count)


class ClusterTracker:
    """Gives the latest chunks to the speakers so far or to a new one, and now and then clusters its memory again."""

    def __init__(self, stages: Stages, count: SpeakerCount) -> None:
        assert stages.extractor and stages.config.linking
        self._stages, self._count = stages, count
        self._transform, linking = stages.extractor.transform, stages.config.linking
        chance_seconds = CHANCE_SHARES.get(stages.extractor.name, 1) * linking.chance_seconds
        self._linking = linking.model_copy(update={"chance_seconds": chance_seconds})
        # The agglomerative method's distance is on another scale than that between clusters.
        self._distance = (LinkingConfig() if self._linking.method == "agglomerative" else self._linking).distance
        self._memory = Memory(round(self._linking.hop_seconds * stages.segmenter.frame_rate))
        self._remembered_to = 0  # the frame from which chunks are still to be cut
        self._new_seconds = 0.0  # of speech since the memory was last clustered

    def __call__(self, block: Block) -> np.ndarray:
        (start,), ((first, last),), frames, rate = block.windows
        block.windows = block.windows._replace(kept=np.array([[max(self._remembered_to, start), start + frames]]))
        segmentation, chunks, embeddings = self._stages.segment_block(block)
        limit = min(last, start + frames - round(EDGE_SECONDS * rate))
        self._remembered_to = max(chunks.start[chunks.end > limit].min(initial=limit), self._remembered_to)
        if not len(embeddings):
            return np.zeros((start + frames - first, 0), np.float32)
        embeddings = self._transform(embeddings)
        labels = self._label(segmentation, chunks, embeddings)
        self._new_seconds += self._memory.add(chunks, embeddings, labels, self._remembered_to)

        alone = segmentation._replace(windows=Windows.whole(frames, rate))
        chunks = chunks._replace(start=chunks.start - start, end=chunks.end - start)
        return reconstruct(alone, chunks, labels).values[first - start :]

    def _label(self, segmentation: Segmentation, latest: Chunks, embeddings: np.ndarray) -> np.ndarray:
        memory, (fewest, most) = self._memory, self._count
        segmentation, chunks, embeddings = memory.followed_by(segmentation, latest, embeddings)
        evidence, known = gather_evidence(segmentation, chunks), len(memory.labels)
        weights = evidence.weights[:known]
        if self._new_seconds >= np.clip(RECLUSTER_SHARE * weights.sum(), *RECLUSTER_SECONDS):
            count = SpeakerCount(fewest if weights.sum() >= SECONDS_FOR_EACH * fewest else 1, most)
            clusters = cluster(segmentation, chunks, embeddings, self._linking, count)[:known]
            memory.labels, self._new_seconds = online.keep_labels(clusters, memory.given, weights, most), 0
        free = online.free_labels(memory.labels, memory.given, weights, most)
        labels = online.assign(
            embeddings, evidence, memory.labels, latest.speaker, free, self._distance, self._linking.chance_seconds
        )
        self._clustered = Clustered(embeddings, evidence.weights, np.append(memory.labels, labels))
        return labels

    def centroids(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels that have chunks now, their centroids, (labels, dim), and their seconds of speech."""
        embeddings, weights, labels = self._clustered
        return np.unique(labels), *centroids_of(embeddings, weights, renumbered(labels))


class EendTracker:
    """For an EEND with no embedding. As in `tracing`, it is shown earlier frames again, and follows their order."""

    def __init__(self, stages: Stages, count: SpeakerCount) -> None:
        assert stages.segmenter.fbank
        self._segmenter, self._fbank, self._most = stages.segmenter, stages.segmenter.fbank, count.most
        self._threshold, self._speakers = stages.config.decoding.threshold, list[int]()
        self._features = np.zeros((0, SUBSAMPLING, self._fbank.config.num_bins), np.float32)  # of each earlier frame
        self._activity = np.zeros((0, stages.config.model.num_speakers), np.float32)  # (earlier frames, speakers)

    def __call__(self, block: Block) -> np.ndarray:
        (start,), ((first, last),), frames, rate = block.windows
        latest, known = as_numpy(block.features(self._fbank)), len(self._activity)
        rows = np.arange((first - start) * SUBSAMPLING, frames * SUBSAMPLING).clip(max=len(latest) - 1)
        features = np.concatenate([self._features, latest[rows.reshape(-1, SUBSAMPLING)]])
        shown = Block(np.concatenate(features), self._fbank.frame_rate, Windows.whole(len(features), rate))
        activity = self._segmenter(shown).activity[0]
        agreement = self._activity.T @ activity[:known] if known else np.eye(activity.shape[1])
        activity = activity[:, linear_sum_assignment(agreement, maximize=True)[1]]

        decided = np.concatenate([self._activity, activity[known:][: last - first]])
        older = max(len(decided) // int(rate) - RECENT_SECONDS, 0) * int(rate)
        kept = np.append(clearest_frames(decided[:older], CLEAREST_SECONDS, int(rate)), np.arange(older, len(decided)))
        self._features, self._activity = features[kept], decided[kept]
        return self._within_count(activity[known:])

    def _within_count(self, activity: np.ndarray) -> np.ndarray:
        """The first outputs to talk are the speakers. The speech of any further one goes to the likeliest of those."""
        talking = dict.fromkeys([*self._speakers, *np.nonzero(activity > self._threshold)[1].tolist()])
        self._speakers = list(talking)[: self._most]
        own = activity[:, self._speakers]
        if len(self._speakers) == self._most:
            own[np.arange(len(own)), own.argmax(1)] = activity.max(1)
        return own
