"""How far apart two clusters are, as speakers. The weights were chosen on the dev sets of docs/results.md.

It starts from the cosine of their true centroids, which unlike that of the measured ones does not rise with the number
of chunks. No one threshold on it parts two people on a narrow line from one person in two moods, so the segmenter's
opinion and the rest of the recording correct it.
"""

import numpy as np

from crossdiar.clustering.labels import Evidence, membership

CHANCE_WEIGHT = 0.126
SURE_SECONDS = 100  # of two clusters together. More does not settle it: the longer one talks, the more odd moments

# A channel that makes one speaker's chunks alike makes different speakers alike too.
COMPACTNESS_WEIGHT, USUAL_COMPACTNESS, HIGH_COMPACTNESS = 0.5, 0.6, 0.78

# Of the times that a local speaker goes on into another chunk, a speaker's cluster keeps at least this share.
SCATTER_WEIGHT, LEAST_KEPT, DOUBT_CHUNKS, SAME_LOCAL = 0.6, 0.75, 20, 0.4

# Two clusters meet in a window that has this much speech of each. A few meetings prove little, and count for less.
MEETING_SECONDS, DOUBT_MEETINGS = 1.5, 4
MEETING_WEIGHT, APART_WEIGHT, AVOIDANCE_WEIGHT = 0.06, 0.1, 0.15

# A third cluster is another speaker below the first cosine, and not at all above the second.
SURELY_OTHER, NEVER_OTHER, OTHER_SECONDS = 0.65, 0.8, 10
OTHERS_WEIGHT, USUAL_OTHER, OTHERS_MOST = 0.45, 0.5, 0.06
FEW_CLUSTERS = 10  # among more, some two speakers are bound to be much nearer than the rest

# How much more compact than a speaker's nearby chunks a cluster counts as, at most, with so much speech in all.
MOST_EXTRA_COMPACTNESS, AT_SECONDS = (0.2, 0.08), (200, 350)
_PRIOR_PAIRS = 3  # with fewer pairs of chunks than this, a cluster is taken to be as compact as the rest


class ClusterDistances:
    """For one recording's chunks, (chunks, dim), however they are labelled."""

    def __init__(self, embeddings: np.ndarray, evidence: Evidence, chance_seconds: float) -> None:
        self._embeddings, self._evidence, self._chance_seconds = embeddings, evidence, chance_seconds
        self._linked = evidence.neighbours.diagonal(1) > SAME_LOCAL  # (chunks - 1,): the next has its local speaker
        self._most_compactness = _most_compactness(embeddings, evidence.weights, self._linked)

    def __call__(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distances, (clusters, clusters), and the clusters' seconds of speech, (clusters,)."""
        members = membership(labels, weights := self._evidence.weights)
        seconds, sums = members.sum(1), members @ self._embeddings
        products = sums @ sums.T
        compactness = _compactness(products.diagonal(), seconds, np.bincount(labels, weights**2))
        compactness = np.minimum(compactness, self._most_compactness).clip(min=0.05)
        scale = np.sqrt(np.outer(compactness, compactness))
        cosines = products / np.outer(seconds, seconds) / scale
        doubt = (1 / seconds[:, None] + 1 / seconds) * ((seconds[:, None] + seconds) / SURE_SECONDS).clip(min=1)
        distances = (
            1
            - cosines
            - CHANCE_WEIGHT * np.sqrt(self._chance_seconds * doubt)
            + COMPACTNESS_WEIGHT * (scale.clip(max=HIGH_COMPACTNESS) - USUAL_COMPACTNESS)
            - _scatter(labels, self._linked)
            + _segmenters_opinion(labels, self._evidence)
            + _likeness_to_others(cosines, seconds)
        )
        np.fill_diagonal(distances, np.inf)
        return np.minimum(distances, distances.T), seconds  # rounding must not make them differ by direction


def _compactness(squared_sums: np.ndarray, seconds: np.ndarray, squared_weights: np.ndarray) -> np.ndarray:
    """The mean cosine of two different chunks of each cluster."""
    totals, pairs = squared_sums - squared_weights, seconds**2 - squared_weights
    usual = ((totals / seconds).sum() + 2) / ((pairs / seconds).sum() + 5)  # 0.4 where there is nothing to go by
    return (totals + _PRIOR_PAIRS * usual) / (pairs + _PRIOR_PAIRS)


def _most_compactness(embeddings: np.ndarray, weights: np.ndarray, linked: np.ndarray) -> float:
    """In a long recording, a small cluster can be picked so well that it seems a voice of its own: one phrase, say.

    Chunks of one local speaker that are next but one share no audio, and show how alike a speaker's chunks really are.
    """
    pairs = linked[1:] * linked[:-1] * weights[2:] * weights[:-2]
    cosines = np.einsum("ij,ij->i", embeddings[2:], embeddings[:-2])
    nearby = (pairs @ cosines + _PRIOR_PAIRS * USUAL_COMPACTNESS) / (pairs.sum() + _PRIOR_PAIRS)
    return nearby + np.interp(weights.sum(), AT_SECONDS, MOST_EXTRA_COMPACTNESS)


def _scatter(labels: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """A speaker's chunks follow each other. Those of a cluster of like sounds lie scattered among other clusters'."""
    earlier, later = labels[:-1][linked], labels[1:][linked]
    own, other = np.append(earlier, later), np.append(later, earlier)
    lost, links = (np.bincount(each, minlength=labels.max() + 1) for each in (own[own != other], own))
    scatter = SCATTER_WEIGHT * (lost / (links + DOUBT_CHUNKS) - (1 - LEAST_KEPT)).clip(min=0)
    return np.maximum(scatter[:, None], scatter)


def _segmenters_opinion(labels: np.ndarray, evidence: Evidence) -> np.ndarray:
    """People who converse meet in many windows, often as different local speakers.

    One person's clusters meet as one local speaker or, if their microphone or place has changed, hardly at all.
    """
    local = (evidence.local @ membership(labels).T).toarray().reshape(-1, evidence.local_speakers, labels.max() + 1)
    local /= np.maximum(local.sum(1, keepdims=True), MEETING_SECONDS)
    present, each_speaker = local.sum(1), local.reshape(-1, local.shape[2])
    meetings = present.T @ present
    apart = meetings - each_speaker.T @ each_speaker
    by_chance = np.outer(present.sum(0), present.sum(0)) / max(present.any(1).sum(), 1)
    avoidance = (by_chance - meetings).clip(min=0) / (by_chance + DOUBT_MEETINGS)
    conversing = (MEETING_WEIGHT * meetings + APART_WEIGHT * apart) / (meetings + DOUBT_MEETINGS)
    return conversing - AVOIDANCE_WEIGHT * avoidance


def _likeness_to_others(cosines: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Where even the clearly different speakers are like a pair, the pair's own likeness says less."""
    is_other = ((NEVER_OTHER - cosines) / (NEVER_OTHER - SURELY_OTHER)).clip(0, 1)
    weights = is_other * seconds / (seconds + OTHER_SECONDS)
    np.fill_diagonal(weights, 0)

    def over_third_clusters(values: np.ndarray) -> np.ndarray:
        without_partner = values.sum(1, keepdims=True) - values
        return without_partner + without_partner.T

    excess = over_third_clusters(weights * (cosines - USUAL_OTHER))
    correction = (OTHERS_WEIGHT * excess / (over_third_clusters(weights) + 1)).clip(-OTHERS_MOST, OTHERS_MOST)
    return correction * min(FEW_CLUSTERS / len(seconds), 1)
