"""Average linkage on cosine distances, as in Kaldi's x-vector recipe."""

import numpy as np
from scipy.cluster import hierarchy

from crossdiar.clustering.labels import SpeakerCount, cut, each_pair, nearest_cluster, reliable_sample
from crossdiar.core.vectors import unit

_KEPT_APART = 1e4  # a distance that no average brings under a threshold


def cluster(embeddings: np.ndarray, weights: np.ndarray, count: SpeakerCount, distance: float) -> np.ndarray:
    """(chunks, dim) -> labels. The recording's mean is taken off first."""
    centred, sample = unit(embeddings - weights @ embeddings / weights.sum()), reliable_sample(weights, count.fewest)
    return nearest_cluster(centred, sample, average_linkage(centred[sample], count, distance))


def average_linkage(
    embeddings: np.ndarray, count: SpeakerCount, distance: float, groups: np.ndarray | None = None
) -> np.ndarray:
    """Embeddings of length 1, (items, dim) -> labels. Two items of one group are never joined."""
    if len(embeddings) < 2:
        return np.zeros(len(embeddings), int)
    distances = 1 - embeddings @ embeddings.T
    if groups is not None:
        distances[groups[:, None] == groups] = _KEPT_APART
    tree = hierarchy.average(each_pair(distances).clip(min=0))
    return cut(tree, np.clip((tree[:, 2] > distance).sum() + 1, *count))
