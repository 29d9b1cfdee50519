"""Speaker activity as the best path through a k2 FSA.

This module also runs on Python 3.9 with torch 1.13, which PyPI's k2 needs, so it imports little of the package.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from crossdiar.core.activity import runs
from crossdiar.core.errors import CrossdiarError

_SILENCE, _SPEECH, _END = 0, 1, -1  # arc labels
_LEAST_PROBABILITY = 1e-12
_LEAST_LOG_ODDS = 1e-9
_BATCH_STATES = 1_000_000  # of a lattice, unless one stretch alone has more
_NO_LIMIT = 2**31 - 1


def require_k2() -> None:
    import torch

    try:
        import k2  # noqa: F401
    except (ImportError, OSError) as error:
        raise CrossdiarError(
            f"the FSA decoder needs k2, which did not load ({error}). Each build of k2 fits one version of torch, and "
            f"those on PyPI fit only old ones. Install the pre-compiled wheel for torch {torch.__version__}: see "
            "https://k2-fsa.github.io/k2/installation/from_wheels.html"
        ) from error


def best_activity(
    posteriors: np.ndarray, least_speech: int, least_gap: int, switch_cost: float, threshold: float
) -> np.ndarray:
    """Who talks in each frame, from posteriors of frames x speakers.

    A stretch of speech lasts `least_speech` frames or more, and a gap between two of one speaker's `least_gap` or more.
    There is silence beyond both ends, so every stretch pays `switch_cost` nats twice.
    """
    require_k2()
    if not 0 <= switch_cost < np.inf:
        raise CrossdiarError(f"the cost of a switch must be finite and 0 or more, not {switch_cost}")
    if np.isnan(posteriors).any():
        raise CrossdiarError("cannot decode posteriors that hold NaN")
    least_speech, least_gap = max(least_speech, 1), max(min(least_gap, len(posteriors)), 1)

    active = np.zeros(posteriors.shape, dtype=bool)
    for speaker, own in enumerate(posteriors.T):
        odds = _log_odds(own, threshold)
        stretches = _undecided_stretches(odds, least_speech, least_gap, switch_cost)
        for batch in _batches(stretches, _BATCH_STATES // (least_speech + least_gap)):
            graph = _activity_graph(least_speech, least_gap, switch_cost)
            frames = np.concatenate([np.arange(start, end) for start, end in batch])
            active[frames, speaker] = _best_paths(graph, [odds[start:end] for start, end in batch])
    return active


def _log_odds(posteriors: np.ndarray, threshold: float) -> np.ndarray:
    """The sign comes from the comparison itself, so that no tie, clipping or rounding can disagree with it."""
    clipped = np.append(posteriors.astype(np.float64), threshold).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    logits = np.log(clipped) - np.log1p(-clipped)
    margins = logits[:-1] - logits[-1]
    size = np.maximum(abs(margins), _LEAST_LOG_ODDS)
    return np.where(posteriors > threshold, size, -size)


def _undecided_stretches(
    odds: np.ndarray, least_speech: int, least_gap: int, switch_cost: float
) -> list[tuple[int, int]]:
    """What is left between the sure silences. Each stretch's best path is part of the whole's.

    Speech reaches `least_speech` frames into a run of negative odds only to cross it all. That never pays if the rest
    of the run is long enough for a gap, and outweighs two switches.
    """
    cores = runs(odds < 0) + np.array([least_speech - 1, 1 - least_speech])
    cores = cores[cores[:, 1] - cores[:, 0] >= least_gap]
    totals = np.append(0, np.cumsum(odds))
    cores = cores[totals[cores[:, 0]] - totals[cores[:, 1]] > 2 * switch_cost]
    stretches = np.concatenate([[0], cores.ravel(), [len(odds)]]).reshape(-1, 2).tolist()
    return [(start, end) for start, end in stretches if end - start >= least_speech]


def _batches(stretches: list[tuple[int, int]], frames: int) -> Iterator[list[tuple[int, int]]]:
    """Longest first, as k2 wants them, and about `frames` frames a batch once padded."""
    stretches = sorted(stretches, key=lambda stretch: stretch[0] - stretch[1])
    first = 0
    while first < len(stretches):
        start, end = stretches[first]
        count = max(frames // (end - start), 1)
        yield stretches[first : first + count]
        first += count


def _activity_graph(least_speech: int, least_gap: int, switch_cost: float) -> Any:
    """A ring: state 0 is free to start talking, the next states count frames of speech, and the rest those of a gap."""
    import k2

    size = least_speech + least_gap
    arcs = [(0, 0, _SILENCE, 0.0), (0, 1, _SPEECH, -2.0 * switch_cost), (least_speech, least_speech, _SPEECH, 0.0)]
    arcs += [(state, state + 1, _SPEECH, 0.0) for state in range(1, least_speech)]
    arcs += [(state, (state + 1) % size, _SILENCE, 0.0) for state in range(least_speech, size)]
    arcs += [(state, size, _END, 0.0) for state in (0, *range(least_speech, size))]
    lines = [" ".join(map(str, arc)) for arc in sorted(arcs)]
    return k2.arc_sort(k2.Fsa.from_str("\n".join([*lines, str(size)])))


def _best_paths(graph: Any, stretches: list[np.ndarray]) -> np.ndarray:
    """The activity of the stretches, end to end."""
    import k2
    import torch

    # A frame's likelier label scores 0, which keeps the sums small.
    scores = np.zeros((len(stretches), len(stretches[0]), 2), dtype=np.float32)
    for row, odds in enumerate(stretches):
        scores[row, : len(odds), _SILENCE] = np.minimum(-odds, 0)
        scores[row, : len(odds), _SPEECH] = np.minimum(odds, 0)
    segments = torch.tensor([(row, 0, len(odds)) for row, odds in enumerate(stretches)], dtype=torch.int32)
    graphs = k2.index_fsa(k2.create_fsa_vec([graph]), torch.zeros(len(stretches), dtype=torch.int32))
    # k2 prunes by float32 sums, which drift over hours. So nothing is pruned, and the search adds in float64.
    lattice = k2.intersect_dense(
        graphs, k2.DenseFsaVec(torch.from_numpy(scores), segments), 1e30, max_states=_NO_LIMIT, max_arcs=_NO_LIMIT
    )
    labels = k2.shortest_path(lattice, use_double_scores=True).labels.numpy()
    return labels[labels != _END] == _SPEECH
