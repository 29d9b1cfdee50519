"""Make too many clusters, then merge the nearest and reassign the chunks by turns until all are far enough apart."""

import math

import numpy as np
from scipy.cluster import hierarchy

from crossdiar.clustering.distances import ClusterDistances
from crossdiar.clustering.labels import (
    Evidence,
    SpeakerCount,
    cut,
    each_pair,
    membership,
    nearest_cluster,
    reliable_sample,
    renumbered,
)
from crossdiar.core.vectors import unit

FIRST_CLUSTER_SECONDS, MOST_FIRST_CLUSTERS = 30, 150
LEAST_CLUSTER_SECONDS = 1
# Of sure speech that a speaker needs, in a short and in a long recording. Noises make small, unsure clusters.
LEAST_SPEAKER_SECONDS, AT_SECONDS = (0.5, 2.5), (0, 130)
FIRST_SMOOTHING, SMOOTHING = 0.3, 0.15  # how much a chunk's neighbours count, in the first clusters and afterwards
OVERLAP_COST = 0.5  # in cosine, of giving a chunk to a speaker who is already talking
OVERLAPPED_SHARE = 0.2  # of the chunks. One speaker alone never seems to have so much overlap
CAREFUL_CLUSTERS = 16  # with more than this, several pairs are merged at once


def cluster(
    embeddings: np.ndarray, evidence: Evidence, count: SpeakerCount, distance: float, chance_seconds: float
) -> np.ndarray:
    """Embeddings of length 1, (chunks, dim) -> labels."""
    smoothed = embeddings + SMOOTHING * (evidence.neighbours @ embeddings)

    def reassign(labels: np.ndarray, last: bool = False) -> np.ndarray:
        """Give each chunk to its nearest centroid, dropping the clusters that are too small."""
        members = membership(labels, evidence.weights)
        scores = smoothed @ unit(members @ embeddings).T
        seconds, least = members.sum(1), LEAST_CLUSTER_SECONDS
        if last:
            scores -= OVERLAP_COST * (evidence.overlaps @ membership(labels).T).toarray()
            seconds, least = members @ evidence.sure, np.interp(seconds.sum(), AT_SECONDS, LEAST_SPEAKER_SECONDS)
        scores[:, seconds < min(least, np.sort(seconds)[::-1][: count.fewest][-1])] = -np.inf
        moved = renumbered(scores.argmax(1))
        return moved if moved.max() + 1 >= count.fewest else labels

    labels = reassign(reassign(_first_clusters(embeddings, evidence, count.fewest)))
    distances_of = ClusterDistances(embeddings, evidence, chance_seconds)
    while (clusters := labels.max() + 1) > count.fewest:
        distances, seconds = distances_of(labels)
        if distances.min() > distance:
            if clusters <= count.most:
                break
            # A merger is forced. A small cluster costs little wherever it goes, and two large ones cost much.
            distances = distances / (1 / seconds[:, None] + 1 / seconds)
        spare = clusters - max(CAREFUL_CLUSTERS, count.fewest)
        labels = reassign(_merged(labels, distances, distance, np.clip(spare, 1, max(clusters // 4, 1))))
    labels = reassign(labels, last=True)
    overlapped = evidence.overlaps.sum(1) > 0.5
    if not labels.any() and count.most > 1 and overlapped.sum() >= max(2, OVERLAPPED_SHARE * len(labels)):
        return overlapped.astype(int)  # someone who never talks alone makes no cluster, yet must be there
    return labels


def _first_clusters(embeddings: np.ndarray, evidence: Evidence, fewest: int) -> np.ndarray:
    smoothed = unit(embeddings + FIRST_SMOOTHING * (evidence.neighbours @ embeddings))
    sample, seconds = reliable_sample(evidence.weights, fewest), float(evidence.weights.sum())
    wanted = min(max(math.ceil(math.sqrt(seconds / 2)) + 1, int(seconds / FIRST_CLUSTER_SECONDS)), MOST_FIRST_CLUSTERS)
    tree = hierarchy.ward(np.sqrt((2 - 2 * each_pair(smoothed[sample] @ smoothed[sample].T)).clip(min=0)))
    return nearest_cluster(smoothed, sample, cut(tree, max(wanted, 2 * fewest)))


def _merged(labels: np.ndarray, distances: np.ndarray, limit: float, most_pairs: int) -> np.ndarray:
    """Merge the nearest pair, and further pairs within the limit that are each other's nearest."""
    own, nearest = np.arange(len(distances)), distances.argmin(1)
    firsts = own[(nearest[nearest] == own) & (own < nearest)]
    firsts = firsts[np.argsort(distances[firsts, nearest[firsts]])[:most_pairs]]
    firsts = firsts[distances[firsts, nearest[firsts]] <= max(limit, distances.min())]
    own[nearest[firsts]] = firsts
    return renumbered(own[labels])
