"""How far apart two clusters are, as speakers. The weights were chosen on the dev sets of docs/results.md.

It starts from the cosine of their true centroids, which unlike that of the measured ones does not rise with the number
of chunks. No one threshold on it parts two people on a narrow line from one person in two moods, so the segmenter's
opinion and the rest of the recording correct it.
"""

import numpy as np

from crossdiar.clustering.labels import Evidence, membership

CHANCE_WEIGHT = 0.126
COMPACTNESS_WEIGHT, USUAL_COMPACTNESS = 0.4, 0.6
APART_WEIGHT, MEETING_WEIGHT = 0.1, 0.05
MEETING_SECONDS, DOUBT_MEETINGS = 1.5, 2  # of speech in a window, for a whole meeting; meetings for half the weight
OTHERS_WEIGHT, USUAL_OTHER, SURELY_OTHER, NEVER_OTHER, OTHER_SECONDS = 0.3, 0.5, 0.65, 0.8, 10
_PRIOR_PAIRS = 3  # with fewer pairs of chunks than this, a cluster is taken to be as compact as the rest


def cluster_distances(
    embeddings: np.ndarray, labels: np.ndarray, evidence: Evidence, chance_seconds: float
) -> tuple[np.ndarray, np.ndarray]:
    """The distances, (clusters, clusters), and the clusters' seconds of speech, (clusters,)."""
    members = membership(labels, evidence.weights)
    seconds, sums = members.sum(1), members @ embeddings
    products = sums @ sums.T
    compactness = _compactness(products.diagonal(), seconds, np.bincount(labels, evidence.weights**2))
    scale = np.sqrt(np.outer(compactness, compactness))
    cosines = products / np.outer(seconds, seconds) / scale
    distances = (
        1
        - cosines
        - CHANCE_WEIGHT * np.sqrt(chance_seconds * (1 / seconds[:, None] + 1 / seconds))
        + COMPACTNESS_WEIGHT * (scale - USUAL_COMPACTNESS)  # a channel that makes chunks alike makes speakers so too
        + _segmenters_opinion(labels, evidence)
        + _likeness_to_others(cosines, seconds)
    )
    np.fill_diagonal(distances, np.inf)
    return np.minimum(distances, distances.T), seconds  # rounding must not make them differ by direction


def _compactness(squared_sums: np.ndarray, seconds: np.ndarray, squared_weights: np.ndarray) -> np.ndarray:
    """The mean cosine of two different chunks of each cluster."""
    totals, pairs = squared_sums - squared_weights, seconds**2 - squared_weights
    usual = ((totals / seconds).sum() + 2) / ((pairs / seconds).sum() + 5)  # 0.4 where there is nothing to go by
    return ((totals + _PRIOR_PAIRS * usual) / (pairs + _PRIOR_PAIRS)).clip(min=0.05)


def _segmenters_opinion(labels: np.ndarray, evidence: Evidence) -> np.ndarray:
    """People who converse share many windows, often as different local speakers. One person's clusters seldom do."""
    local = (evidence.local @ membership(labels).T).toarray().reshape(-1, evidence.local_speakers, labels.max() + 1)
    local /= np.maximum(local.sum(1, keepdims=True), MEETING_SECONDS)
    present, each_speaker = local.sum(1), local.reshape(-1, local.shape[2])
    meetings = present.T @ present
    apart = meetings - each_speaker.T @ each_speaker
    return (APART_WEIGHT * apart + MEETING_WEIGHT * meetings) / (meetings + DOUBT_MEETINGS)


def _likeness_to_others(cosines: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Where even the clearly different speakers are like a pair, the pair's own likeness says less."""
    is_other = ((NEVER_OTHER - cosines) / (NEVER_OTHER - SURELY_OTHER)).clip(0, 1)
    weights = is_other * seconds / (seconds + OTHER_SECONDS)
    np.fill_diagonal(weights, 0)

    def over_third_clusters(values: np.ndarray) -> np.ndarray:
        without_partner = values.sum(1, keepdims=True) - values
        return without_partner + without_partner.T

    excess = over_third_clusters(weights * (cosines - USUAL_OTHER))
    return OTHERS_WEIGHT * excess / (over_third_clusters(weights) + 1)
