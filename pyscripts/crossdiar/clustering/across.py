"""Find which speakers of different recordings are one person, by average linkage over each one's nearest few."""

from collections.abc import Sequence

import numpy as np

from crossdiar.clustering.labels import membership, renumbered
from crossdiar.clustering.names import Speakers, scores_of

THRESHOLD = 0.55  # of `scores_of`, chosen on the dev speakers of docs/speakers.md
NEIGHBOURS, BLOCK = 4, 128


def link_recordings(centroids: Sequence[np.ndarray], is_stranger: np.ndarray) -> np.ndarray:
    """Each recording's centroids, (speakers, dim), and a flag for each speaker of them all -> labels, (strangers,).

    Two speakers of one recording are never joined.
    """
    everyone = (np.concatenate(field) for field in zip(*map(Speakers.together, centroids), strict=True))
    strangers = Speakers(*(field[is_stranger] for field in everyone))
    recordings = np.repeat(np.arange(len(centroids)), [len(own) for own in centroids])[is_stranger]
    labels = np.arange(len(recordings))
    while len(labels) and (joined := _join_once(strangers, recordings, labels)).max() < labels.max():
        labels = joined
    return labels


def _join_once(speakers: Speakers, recordings: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Join groups, the nearest first. A group's mean gives the mean cosine of its members."""
    sizes = np.bincount(labels)
    members = membership(labels, (1 / sizes[labels]).astype(np.float32))
    groups = Speakers(*(members @ field for field in speakers))
    present: list[set[int]] = [set() for _ in sizes]
    for label, recording in zip(labels.tolist(), recordings.tolist(), strict=True):
        present[label].add(recording)
    parents = np.arange(len(sizes))

    def root(group: int) -> int:
        while parents[group] != group:
            group = int(parents[group])
        return group

    for pair in _near_pairs(groups.centroids):
        small, large = sorted(map(root, pair), key=lambda group: sizes[group])
        if present[small].isdisjoint(present[large]):
            one, other = (Speakers(*(field[group : group + 1] for field in groups)) for group in (small, large))
            if scores_of(one, other).item() >= THRESHOLD:
                parents[small], sizes[large] = large, sizes[large] + sizes[small]
                present[large] |= present[small]
                for field in groups:
                    field[large] += (field[small] - field[large]) * sizes[small] / sizes[large]
    return renumbered(np.array([root(group) for group in range(len(sizes))])[labels])


def _near_pairs(centroids: np.ndarray) -> list[list[int]]:
    """Each one's nearest few among the earlier, best first. Only this looks at every pair, by matrix products."""
    found = []
    for first in range(0, len(centroids), BLOCK):
        cosines = centroids[first : first + BLOCK] @ centroids[: first + BLOCK].T
        rows = np.arange(len(cosines))
        cosines[:, first:][rows[:, None] <= rows] = -np.inf
        for _ in range(NEIGHBOURS):
            nearest = cosines.argmax(1)
            found.append((cosines[rows, nearest], np.column_stack([first + rows, nearest])))
            cosines[rows, nearest] = -np.inf
    values, pairs = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-values, kind="stable")
    values, pairs = values[order], pairs[order]
    return pairs[values >= THRESHOLD].tolist()  # a score is lower than its cosine
