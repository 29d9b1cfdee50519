"""Make too many clusters, then merge the nearest and reassign the chunks by turns until all are far enough apart."""

import math

import numpy as np

from crossdiar.clustering.distances import cluster_distances
from crossdiar.clustering.labels import (
    Evidence,
    SpeakerCount,
    cut,
    link,
    membership,
    nearest_cluster,
    reliable_sample,
    renumbered,
)
from crossdiar.core.vectors import unit

FIRST_CLUSTER_SECONDS, MOST_FIRST_CLUSTERS = 30, 150
LEAST_SPEAKER_SECONDS = 1
FIRST_SMOOTHING, SMOOTHING = 0.3, 0.15  # how much a chunk's neighbours count, in the first clusters and afterwards
OVERLAP_COST = 0.5  # in cosine, of giving a chunk to a speaker who is already talking
CAREFUL_CLUSTERS = 16  # with more than this, several pairs are merged at once


def cluster(
    embeddings: np.ndarray, evidence: Evidence, count: SpeakerCount, distance: float, chance_seconds: float
) -> np.ndarray:
    """Embeddings of length 1, (chunks, dim) -> labels."""
    smoothed = embeddings + SMOOTHING * (evidence.neighbours @ embeddings)

    def reassign(labels: np.ndarray, overlap_cost: float = 0) -> np.ndarray:
        """Give each chunk to its nearest centroid, dropping clusters that are too small to be a speaker."""
        members = membership(labels, evidence.weights)
        seconds, scores = members.sum(1), smoothed @ unit(members @ embeddings).T
        if overlap_cost:
            scores -= overlap_cost * (evidence.overlaps @ membership(labels).T).toarray()
        scores[:, seconds < min(LEAST_SPEAKER_SECONDS, seconds.max())] = -np.inf
        moved = renumbered(scores.argmax(1))
        return moved if moved.max() + 1 >= count.fewest else labels

    labels = reassign(reassign(_first_clusters(embeddings, evidence, count.fewest)))
    while (clusters := labels.max() + 1) > count.fewest:
        distances, seconds = cluster_distances(embeddings, labels, evidence, chance_seconds)
        if distances.min() > distance:
            if clusters <= count.most:
                break
            # A merger is forced. A small cluster costs little wherever it goes, and two large ones cost much.
            distances = distances / (1 / seconds[:, None] + 1 / seconds)
        spare = clusters - max(CAREFUL_CLUSTERS, count.fewest)
        labels = reassign(_merged(labels, distances, distance, np.clip(spare, 1, max(clusters // 4, 1))))
    return reassign(labels, OVERLAP_COST)


def _first_clusters(embeddings: np.ndarray, evidence: Evidence, fewest: int) -> np.ndarray:
    smoothed = unit(embeddings + FIRST_SMOOTHING * (evidence.neighbours @ embeddings))
    sample, seconds = reliable_sample(evidence.weights, fewest), float(evidence.weights.sum())
    wanted = min(max(math.ceil(math.sqrt(seconds / 2)) + 1, int(seconds / FIRST_CLUSTER_SECONDS)), MOST_FIRST_CLUSTERS)
    tree = link(np.sqrt((2 - 2 * smoothed[sample] @ smoothed[sample].T).clip(min=0)), "ward")
    return nearest_cluster(smoothed, sample, cut(tree, max(wanted, 2 * fewest)))


def _merged(labels: np.ndarray, distances: np.ndarray, limit: float, most_pairs: int) -> np.ndarray:
    """Merge the nearest pair, and further pairs within the limit that are each other's nearest."""
    own, nearest = np.arange(len(distances)), distances.argmin(1)
    firsts = own[(nearest[nearest] == own) & (own < nearest)]
    firsts = firsts[np.argsort(distances[firsts, nearest[firsts]])[:most_pairs]]
    firsts = firsts[distances[firsts, nearest[firsts]] <= max(limit, distances.min())]
    own[nearest[firsts]] = firsts
    return renumbered(own[labels])
