"""JER and the clustering columns, against their definitions applied frame by frame."""

from collections import Counter
from itertools import compress
from math import log2, sqrt

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from crossdiar.core.turns import Turn
from crossdiar.data.rttm import tracks_of
from crossdiar.scoring.scores import Rule, score


def frames_of(turns, regions, step):
    """The set of speakers in each scored frame."""
    times = step * np.arange(int(max(end for _, end in regions) / step))
    speakers = [set() for _ in times]
    for start, end, speaker in turns:
        for frame in np.flatnonzero((start <= times) & (times < end)):
            speakers[frame].add(speaker)
    scored = [any(start <= time < end for start, end in regions) for time in times]
    return list(compress(map(frozenset, speakers), scored))


def speaker_errors(reference, system):
    """Each reference speaker's Jaccard error under the best mapping."""
    ours, theirs = (
        [{index for index, frame in enumerate(side) if speaker in frame} for speaker in frozenset().union(*side)]
        for side in (reference, system)
    )
    unmapped = [set()] * len(ours)
    errors = np.array([[100 * len(a ^ b) / len(a | b) for b in theirs + unmapped] for a in ours])
    return list(errors[linear_sum_assignment(errors)])


def clustering_metrics(pairs):
    total, both = len(pairs), Counter(pairs)
    reference, system = (Counter(side) for side in zip(*pairs, strict=True))

    def entropy(counts):
        return -sum(n / total * log2(n / total) for n in counts.values())

    def tau(right, guessed):
        chance = sum((n / total) ** 2 for n in guessed.values())
        return (right - chance) / (1 - chance) if len(guessed) > 1 else 1

    precision = np.mean([both[pair] / system[pair[1]] for pair in pairs])
    recall = np.mean([both[pair] / reference[pair[0]] for pair in pairs])
    information = entropy(reference) + entropy(system) - entropy(both)
    return {
        "b3_precision": precision,
        "b3_recall": recall,
        "b3_f1": 2 / (1 / precision + 1 / recall),
        "gkt_ref_sys": tau(recall, system),
        "gkt_sys_ref": tau(precision, reference),
        "h_ref_given_sys": entropy(both) - entropy(system),
        "h_sys_given_ref": entropy(both) - entropy(reference),
        "mi": information,
        "nmi": information / sqrt(entropy(reference) * entropy(system)) if len(system) > 1 else 0,
    }


@pytest.mark.parametrize("step", [0.01, 0.03])
def test_every_column_follows_its_definition(random_set, step):
    reference, system, uem = random_set
    scores = score(tracks_of(reference), tracks_of(system), uem, Rule(collar=0.25, step=step))

    def check(row, errors, pairs):
        expected = clustering_metrics(pairs) | {"jer": np.mean(errors)}
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)

    all_errors, all_pairs = [], []
    for name, regions in uem.items():
        truth, found = frames_of(reference[name], regions, step), frames_of(system.get(name, []), regions, step)
        errors = speaker_errors(truth, found)
        pairs = [((name, ours), (name, theirs)) for ours, theirs in zip(truth, found, strict=True)]
        check(scores.files[name], errors, pairs)
        all_errors += errors
        all_pairs += pairs
    check(scores.overall, all_errors, all_pairs)


def test_one_class_on_each_side_is_full_agreement():
    tracks = tracks_of({"x": [Turn(0, 7, "A")]})
    overall = score(tracks, tracks, None, Rule()).overall
    assert [overall[name] for name in ("b3_f1", "gkt_ref_sys", "gkt_sys_ref", "nmi", "mi")] == [1, 1, 1, 1, 0]
