"""Find which speakers of different recordings are one person, by average linkage over each one's nearest few."""

from collections.abc import Sequence

import numpy as np

from crossdiar.clustering.labels import membership, renumbered
from crossdiar.clustering.names import Speakers, scores_of

THRESHOLD = 0.55  # of `scores_of`, chosen on the dev speakers of docs/speakers.md
NEIGHBOURS, BLOCK_SCORES = 8, 1 << 20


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
            group = parents[group]
        return group

    for pair in _near_pairs(groups):
        small, large = sorted(map(root, pair), key=lambda group: sizes[group])
        if present[small].isdisjoint(present[large]):
            one, other = (Speakers(*(field[group : group + 1] for field in groups)) for group in (small, large))
            if scores_of(one, other).item() >= THRESHOLD:
                parents[small], sizes[large] = large, sizes[large] + sizes[small]
                present[large] |= present[small]
                for field in groups:
                    field[large] += (field[small] - field[large]) * sizes[small] / sizes[large]
    return renumbered(np.array([root(group) for group in range(len(sizes))])[labels])


def _near_pairs(groups: Speakers) -> list[list[int]]:
    """Best first. Every pair is scored, but by matrix products and a block at a time."""
    count, found = len(groups.centroids), []
    for first in range(0, count, step := max(BLOCK_SCORES // count, 1)):
        scores = scores_of(Speakers(*(field[first : first + step] for field in groups)), groups)
        rows = np.arange(len(scores))
        scores[rows, first + rows] = -np.inf
        nearest = np.argpartition(scores, -min(NEIGHBOURS, count))[:, -NEIGHBOURS:]
        row, place = np.nonzero(scores[rows[:, None], nearest] >= THRESHOLD)
        found.append((scores[row, nearest[row, place]], np.column_stack([first + row, nearest[row, place]])))
    values, pairs = map(np.concatenate, zip(*found, strict=True))
    return pairs[np.argsort(-values, kind="stable")].tolist()
