"""What the methods of clustering share. Labels are (chunks,), numbered from 0 with no cluster empty."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from crossdiar.core.vectors import unit

MOST_SPEAKERS = 200
MOST_COMPARED = 2000  # chunks that are compared pair by pair. The others go to the clusters of those
RELIABLE_WEIGHT = 0.5


class SpeakerCount(NamedTuple):
    fewest: int = 1
    most: int = MOST_SPEAKERS


class Evidence(NamedTuple):
    """What the segmenter says of the chunks."""

    weights: np.ndarray  # (chunks,): about the seconds of clean speech in each
    sure: np.ndarray  # (chunks,): whether it has no doubt that the chunk is speech
    local: sparse.csr_array  # (windows x local speakers, chunks): the seconds of a chunk given to that local speaker
    local_speakers: int
    neighbours: sparse.csr_array  # (chunks, chunks): how much speaks for one speaker, where they follow each other
    overlaps: sparse.csr_array  # (chunks, chunks): the share of a chunk that lies under a more reliable one


def renumbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def membership(labels: np.ndarray, weights: np.ndarray | None = None) -> sparse.csc_array:
    """(clusters, chunks): each chunk's weight, in the row of its cluster."""
    values = np.ones(len(labels), np.float32) if weights is None else weights
    return sparse.csc_array((values, labels, np.arange(len(labels) + 1)))


def reliable_sample(weights: np.ndarray, fewest: int) -> np.ndarray:
    """Chunks from all over the recording, with enough clean speech unless too few have that."""
    chosen = np.flatnonzero(weights >= min(RELIABLE_WEIGHT, np.sort(weights)[-min(max(fewest, 2), len(weights))]))
    return chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), MOST_COMPARED)).astype(int)]


def nearest_cluster(embeddings: np.ndarray, sample: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The sample keeps its labels, and every other chunk gets that of the nearest centroid."""
    everyone = (embeddings @ unit(membership(labels) @ embeddings[sample]).T).argmax(1)
    everyone[sample] = labels
    return everyone


def each_pair(matrix: np.ndarray) -> np.ndarray:
    """A symmetric matrix -> its entry for each pair, in the order that scipy's `linkage` takes."""
    return squareform(matrix, checks=False)


def cut(tree: np.ndarray, clusters: int) -> np.ndarray:
    """By the order of the mergers and not their heights, so that ties cannot leave fewer clusters than asked for."""
    in_order = np.column_stack([tree[:, :2], np.arange(len(tree)), tree[:, 3]])
    return hierarchy.fcluster(in_order, len(tree) - clusters + 0.5, "distance") - 1
