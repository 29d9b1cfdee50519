"""Spectral clustering of a pruned cosine affinity, with the count from the largest eigengap."""

import numpy as np
from scipy import linalg
from scipy.cluster import hierarchy

from crossdiar.clustering.labels import SpeakerCount, cut, nearest_cluster, reliable_sample

KEPT_SHARE, FEWEST_KEPT, MOST_KEPT = 0.15, 6, 30  # of each chunk's affinities
MOST_COUNTED = 20  # past this, the gaps between eigenvalues are chance


def cluster(embeddings: np.ndarray, weights: np.ndarray, count: SpeakerCount) -> np.ndarray:
    """Embeddings of length 1, (chunks, dim) -> labels."""
    sample = reliable_sample(weights, count.fewest)
    affinity = (embeddings[sample] @ embeddings[sample].T).clip(min=0)
    kept = min(int(np.clip(KEPT_SHARE * len(sample), FEWEST_KEPT, MOST_KEPT)), len(sample))
    affinity *= affinity >= np.partition(affinity, -kept)[:, [-kept]]
    affinity = (affinity + affinity.T) / 2
    most = min(count.most, max(MOST_COUNTED, count.fewest), len(sample) - 1)
    values, vectors = linalg.eigh(np.diag(affinity.sum(1)) - affinity, subset_by_index=(0, most))
    clusters = count.fewest + np.diff(values)[count.fewest - 1 :].argmax() if count.fewest <= most else count.fewest
    return nearest_cluster(embeddings, sample, cut(hierarchy.ward(vectors[:, :clusters]), clusters))
