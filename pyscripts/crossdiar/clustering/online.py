"""Clustering while audio arrives. Here a label belongs to a speaker for good, so some labels may have no chunk.

The weights were chosen on the dev sets of docs/streaming.md.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from crossdiar.clustering.distances import ClusterDistances
from crossdiar.clustering.labels import Evidence, membership, renumbered
from crossdiar.clustering.refined import OVERLAP_COST
from crossdiar.core.vectors import unit

SMOOTHING = 0.2  # how much a chunk's neighbours count
NOISE_SECONDS = 1  # a centroid of little speech is noisy and so less like any chunk, which the scores make up for
NEW_SECONDS = 0.5  # of clean speech, before someone can be a new speaker
NEW_MARGIN = 0.1  # by which a new speaker must be farther from all others than two clusters need to be
STRAY_SECONDS = 3  # a label that was given to less speech than this, and has lost its cluster, may be given again


def assign(
    embeddings: np.ndarray,
    evidence: Evidence,
    known: np.ndarray,
    local: np.ndarray,
    free: np.ndarray,
    distance: float,
    chance_seconds: float,
) -> np.ndarray:
    """Label the latest chunks. Each goes to the nearest centroid, unless its local speaker is far from them all.

    `embeddings`, (chunks, dim), and `evidence` cover the earlier chunks, whose labels are `known`, and then the latest,
    whose local speakers are `local`. New speakers take the `free` labels in order.
    """
    labels, latest = np.append(known, np.full(len(local), -1)), np.arange(len(known), len(embeddings))
    distances_of = ClusterDistances(embeddings, evidence, chance_seconds)
    for speaker in dict.fromkeys(local.tolist()):
        own = latest[local == speaker]
        if not len(free) or evidence.weights[own].sum() < NEW_SECONDS:
            continue
        trial = labels.copy()
        trial[own] = free[0]
        if _gap(distances_of, trial, free[0]) > distance + NEW_MARGIN:
            labels, free = trial, free[1:]
    if labels.max() < 0:
        return np.full(len(local), free[0])

    decided = labels >= 0
    present, clusters = np.unique(labels[decided], return_inverse=True)
    members = membership(clusters, evidence.weights[decided])
    centroids = unit(members @ embeddings[decided]) * np.sqrt(1 + NOISE_SECONDS / (members.sum(1) + 1))[:, None]
    scores = (embeddings[latest] + SMOOTHING * (evidence.neighbours[latest] @ embeddings)) @ centroids.T
    labels[latest] = present[scores.argmax(1)]
    scores -= OVERLAP_COST * (evidence.overlaps[latest] @ (labels[:, None] == present))
    return present[scores.argmax(1)]


def _gap(distances_of: ClusterDistances, labels: np.ndarray, label: int) -> float:
    """From one cluster to the nearest other. Chunks labelled -1 are in none."""
    present = np.unique(labels)
    distances, _ = distances_of(renumbered(labels))
    return distances[np.searchsorted(present, label), present >= 0].min()


def free_labels(labels: np.ndarray, given: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """Those under `most` that no chunk has now. Last come those that were once `given` to much speech."""
    unused = np.setdiff1d(np.arange(most), labels)
    return unused[np.argsort(np.bincount(given, weights, most)[unused].clip(min=STRAY_SECONDS), kind="stable")]


def keep_labels(clusters: np.ndarray, given: np.ndarray, weights: np.ndarray, most: int) -> np.ndarray:
    """New clusters, (chunks,) -> labels under `most` that agree best with those that the chunks were first `given`."""
    shared = np.zeros((clusters.max() + 1, most))
    np.add.at(shared, (clusters, given), weights)
    rows, chosen = linear_sum_assignment(shared, maximize=True)
    matched = shared[rows, chosen] > 0
    chosen[~matched] = free_labels(chosen[matched], given, weights, most)[: (~matched).sum()]
    return chosen[clusters]


def worth_keeping(labels: np.ndarray, given: np.ndarray, most_chunks: int) -> np.ndarray:
    """Which chunks to remember, (chunks,). Whoever has most loses their oldest, so a silent speaker loses none."""
    _, groups, sizes = np.unique(labels * (given.max() + 1) + given, return_inverse=True, return_counts=True)
    order, later = np.argsort(groups, kind="stable"), np.empty(len(labels), int)
    later[order] = sizes.cumsum()[groups[order]] - np.arange(len(labels))
    kept = np.zeros(len(labels), bool)
    kept[np.lexsort((-np.arange(len(labels)), later))[:most_chunks]] = True
    return kept
