"""Stage 4, clustering: a speaker of the whole recording for each chunk. The methods are in `crossdiar.clustering`."""

import numpy as np
from scipy import sparse

from crossdiar.clustering import agglomerative, refined, spectral
from crossdiar.clustering.labels import Evidence, SpeakerCount, membership
from crossdiar.config.diarization import LinkingConfig
from crossdiar.core.activity import ranges
from crossdiar.pipeline.chunks import Chunks
from crossdiar.pipeline.segmentation import Segmentation, talking_alone

DOUBTFUL, SURE = 0.6, 0.9  # a chunk's mean activity
TOUCHING_SECONDS, NEAR_SECONDS = 0.1, 3  # the gaps between chunks that follow each other
# How much a chunk's neighbour counts: the same local speaker with no pause, the same after a pause, and another.
TOUCHING_WEIGHT, NEAR_WEIGHT, OTHER_WEIGHT = 1.0, 0.6, -0.3


def cluster(
    segmentation: Segmentation, chunks: Chunks, embeddings: np.ndarray, config: LinkingConfig, count: SpeakerCount
) -> np.ndarray:
    """Embeddings of length 1, (chunks, dim) -> cluster labels from 0 up, (chunks,)."""
    if len(embeddings) < 2:
        return np.zeros(len(embeddings), int)
    evidence = gather_evidence(segmentation, chunks)
    if config.method == "agglomerative":
        return agglomerative.cluster(embeddings, evidence.weights, count, config.distance)
    if config.method == "spectral":
        return spectral.cluster(embeddings, evidence.weights, count)
    return refined.cluster(embeddings, evidence, count, config.distance, config.chance_seconds)


def gather_evidence(segmentation: Segmentation, chunks: Chunks) -> Evidence:
    """What the segmentation says of the chunks, apart from their embeddings."""
    weights = (chunks.alone + 0.02) * (chunks.clean / chunks.clean.max(initial=0.1)).clip(min=0.05)
    local = _local_seconds(segmentation, chunks)
    speakers = segmentation.activity.shape[2]
    neighbours = _neighbours(chunks, local, speakers, segmentation.windows.frame_rate)
    frame, chunk = ranges(chunks.start, chunks.end)
    window = chunks.window[chunk]
    activity = segmentation.activity[window, frame - segmentation.windows.starts[window]]
    anyone, own = (
        np.bincount(chunk, each) / (chunks.end - chunks.start)
        for each in (activity.sum(1).clip(max=1), activity[np.arange(len(chunk)), chunks.speaker[chunk]])
    )
    overlaps = _overlaps(chunks, weights, certainty=((own - DOUBTFUL) / (SURE - DOUBTFUL)).clip(0, 1))
    return Evidence(weights.astype(np.float32), anyone > SURE, local, speakers, neighbours, overlaps)


def _local_seconds(segmentation: Segmentation, chunks: Chunks) -> sparse.csr_array:
    """Of each chunk, the seconds that each window over it gives to each of its local speakers alone."""
    starts, _, frames, _ = segmentation.windows
    before = np.pad(talking_alone(segmentation.talking()).cumsum(1, dtype=np.int32), ((0, 0), (1, 0), (0, 0)))
    first_window = np.searchsorted(starts + frames, chunks.start, "right")
    window, chunk = ranges(first_window, np.searchsorted(starts, chunks.end))
    first, last = ((edge[chunk] - starts[window]).clip(0, frames) for edge in (chunks.start, chunks.end))
    seconds = (before[window, last] - before[window, first]) * (chunks.alone / (chunks.end - chunks.start))[chunk, None]
    speakers = before.shape[2]
    places = (window[:, None] * speakers + np.arange(speakers)).ravel(), chunk.repeat(speakers)
    return sparse.csr_array((seconds.ravel(), places), (len(starts) * speakers, len(chunks.start)), np.float32)


def _neighbours(chunks: Chunks, local: sparse.csr_array, speakers: int, frame_rate: float) -> sparse.csr_array:
    gaps = (chunks.start[1:] - chunks.end[:-1]) / frame_rate
    in_window = membership(np.arange(local.shape[0]) // speakers) @ local
    as_one, together = ((each[:, 1:] * each[:, :-1]).sum(0) for each in (local, in_window))
    same_local = (np.diff(chunks.window) == 0) & (np.diff(chunks.speaker) == 0)
    same = np.where(together > 0, as_one / (together + 1e-9), same_local)
    weights = same * np.where(abs(gaps) < TOUCHING_SECONDS, TOUCHING_WEIGHT, NEAR_WEIGHT) + (1 - same) * OTHER_WEIGHT
    weights = (weights * (gaps < NEAR_SECONDS)).astype(np.float32)
    return sparse.diags_array([weights, weights], offsets=[1, -1], shape=(len(gaps) + 1,) * 2, format="csr")


def _overlaps(chunks: Chunks, weights: np.ndarray, certainty: np.ndarray) -> sparse.csr_array:
    middles, reach = (chunks.start + chunks.end) / 2, (chunks.end - chunks.start).max() / 2
    other, chunk = ranges(np.searchsorted(middles, chunks.start - reach), np.searchsorted(middles, chunks.end + reach))
    first, last = np.maximum(chunks.start[chunk], chunks.start[other]), np.minimum(chunks.end[chunk], chunks.end[other])
    shares = (last - first).clip(min=0) / (chunks.end - chunks.start)[chunk] * (weights[other] > weights[chunk])
    return sparse.csr_array((shares * certainty[chunk], (chunk, other)), (len(weights),) * 2, np.float32)
