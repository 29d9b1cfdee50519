"""Give clusters the names of enrolled people. A wrong name is worse than none."""

from typing import NamedTuple

import numpy as np

from crossdiar.clustering.labels import membership
from crossdiar.core.vectors import unit

THRESHOLD = 0.65
MARGIN = 0.05  # by which the best person must lead the next


class People(NamedTuple):
    names: list[str]
    centroids: np.ndarray  # (people, dim), of length 1
    seconds: np.ndarray  # (people,): of the speech behind each
    threshold: float = THRESHOLD  # the least score that gives a name


def centroids_of(embeddings: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Chunks' embeddings, seconds and labels -> the clusters' centroids, (clusters, dim), and seconds, (clusters,)."""
    members = membership(labels, weights)
    return unit(members @ embeddings), members.sum(1)


def name_clusters(centroids: np.ndarray, seconds: np.ndarray, people: People) -> list[str | None]:
    """The clusters of one recording, (clusters, dim) at any length -> a name for each, or None for a stranger.

    Several clusters may get one name, and are then one person.
    """
    scores = unit(centroids) @ people.centroids.T
    next_best, best = np.sort(np.pad(scores, ((0, 0), (1, 0)), constant_values=-1))[:, -2:].T
    is_sure = (best >= people.threshold) & (best - next_best >= MARGIN)
    return [people.names[person] if sure else None for person, sure in zip(scores.argmax(1), is_sure, strict=True)]
