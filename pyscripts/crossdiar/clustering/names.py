"""Give clusters the names of enrolled people. A wrong name is worse than none.

On a narrow line everyone sounds alike, so no one threshold on the cosine holds. A score is therefore how far a pair's
cosine lies from that of each with the other's company, at 0, towards 1. The constants were chosen on the dev speakers
of docs/speakers.md.
"""

from typing import NamedTuple

import numpy as np

from crossdiar.clustering.labels import SpeakerCount, membership, renumbered
from crossdiar.core.vectors import unit

THRESHOLD = 0.58
MARGIN = 0.05  # by which the best person must lead the next
STRANGERS_COSINE = 0.55  # on a narrow line. It counts as one more in every company, and so stands in for none
LEAST_SPLIT_SECONDS = 3


class Line(NamedTuple):
    """How an embedding fares on a telephone line. The defaults are the TDNN's, which fares badly."""

    same_cosine: float = 0.72  # speech that a line moves less than this was on one already
    doubt: float = 0.35  # what a score loses there


class People(NamedTuple):
    names: list[str]
    centroids: np.ndarray  # (people, dim), of length 1
    seconds: np.ndarray  # (people,): of the speech behind each
    on_telephone: np.ndarray | None = None  # (people, dim): the centroids of the same speech over a simulated line
    line: Line = Line()
    threshold: float = THRESHOLD  # the least score that gives a name


class Speakers(NamedTuple):
    """Each has a company, who are other people: the rest of its recording, or of those who are enrolled."""

    centroids: np.ndarray  # (speakers, dim)
    company: np.ndarray  # (speakers, dim): the sum of the others' centroids
    company_size: np.ndarray  # (speakers,)

    @classmethod
    def together(cls, centroids: np.ndarray) -> Speakers:
        own = unit(centroids)
        return cls(own, own.sum(0) - own, np.full(len(own), len(own) - 1, own.dtype))


def scores_of(first: Speakers, second: Speakers) -> np.ndarray:
    """(first, second): about 0 for two people, and up to 1 for one."""

    def usual(own: Speakers, other: Speakers) -> np.ndarray:
        return (own.centroids @ other.company.T + STRANGERS_COSINE) / (other.company_size + 1)

    background = np.maximum(usual(first, second), usual(second, first).T)
    return (first.centroids @ second.centroids.T - background) / (1 - background)


def centroids_of(embeddings: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Chunks' embeddings, seconds and labels -> the clusters' centroids, (clusters, dim), and seconds, (clusters,)."""
    members = membership(labels, weights)
    return unit(members @ embeddings), members.sum(1)


def name_clusters(centroids: np.ndarray, seconds: np.ndarray, people: People) -> list[str | None]:
    """All the clusters of one recording, (clusters, dim) at any length -> a name for each, or None for a stranger.

    Several clusters may get one name, and are then one person.
    """
    scores = _scores_for(centroids, people)
    next_best, best = np.sort(np.pad(scores, ((0, 0), (1, 0)), constant_values=-1))[:, -2:].T
    is_sure = (best >= people.threshold) & (best - next_best >= MARGIN) & (seconds > 0)
    return [people.names[person] if sure else None for person, sure in zip(scores.argmax(1), is_sure, strict=True)]


def guided(
    embeddings: np.ndarray, weights: np.ndarray, labels: np.ndarray, people: People, count: SpeakerCount
) -> tuple[np.ndarray, list[str | None]]:
    """Part clusters that hold two enrolled people, and join those of one -> new labels, and each cluster's name."""
    for cluster in range(labels.max() + 1):
        if labels.max() + 1 < count.most:
            labels = _split(embeddings, weights, labels, cluster, people)
    centroids, seconds = centroids_of(embeddings, weights, labels)
    names, joined = name_clusters(centroids, seconds, people), np.arange(len(seconds))
    first_of: dict[str, int] = {}  # the cluster that is most like each person
    for cluster in np.argsort(-_scores_for(centroids, people).max(1)):
        if (name := names[cluster]) and first_of.setdefault(name, cluster) != cluster:
            names[cluster] = None
            if len(np.unique(joined)) > count.fewest:
                joined[cluster] = first_of[name]
    return renumbered(joined[labels]), [names[cluster] for cluster in np.unique(joined)]


def _scores_for(centroids: np.ndarray, people: People) -> np.ndarray:
    """(clusters, people)."""
    clusters = Speakers.together(centroids)
    scores = scores_of(clusters, Speakers.together(people.centroids))
    if people.on_telephone is None:
        return scores
    is_on_line = (people.centroids * people.on_telephone).sum(1) > people.line.same_cosine
    on_line = scores_of(clusters, Speakers.together(people.on_telephone))
    return np.maximum(scores - people.line.doubt * is_on_line, on_line - people.line.doubt)


def _split(embeddings: np.ndarray, weights: np.ndarray, labels: np.ndarray, cluster: int, people: People) -> np.ndarray:
    """Deal a cluster's chunks to the two people whom most are nearest to. That stands if both parts get their names."""
    own = np.flatnonzero(labels == cluster)
    cosines = embeddings[own] @ people.centroids.T
    pair = np.argsort(np.bincount(cosines.argmax(1), weights[own], len(people.names)))[-2:]
    moves = cosines[:, pair].argmax(1) == 1
    if min(weights[own[moves]].sum(), weights[own[~moves]].sum()) < LEAST_SPLIT_SECONDS:
        return labels
    parted = labels.copy()
    parted[own[moves]] = labels.max() + 1
    names = name_clusters(*centroids_of(embeddings, weights, parted), people)
    return parted if [names[cluster], names[-1]] == [people.names[person] for person in pair] else labels
