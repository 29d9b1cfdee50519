"""Score trials by the cosine of their embeddings, with adaptive score normalisation if there is a cohort."""

from collections.abc import Iterable, Mapping

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.core.vectors import unit
from crossdiar.data.trials import Trials

COHORT_TOP = 300
_BLOCK = 2048


def score_trials(
    trials: Trials,
    embeddings: Mapping[str, np.ndarray],
    cohort: Iterable[np.ndarray] | None = None,
    top: int = COHORT_TOP,
) -> np.ndarray:
    """A normalised score is the mean of two: the cosine's distance from each side's `top` best in the cohort."""
    vectors = unit(np.stack([embeddings[name] for name in trials.names]))
    scores = np.empty(len(trials.enrol))
    for first in range(0, len(scores), _BLOCK):
        some = slice(first, first + _BLOCK)
        enrol, test = trials.enrol[some], trials.test[some]
        scores[some] = np.einsum("ij,ij->i", vectors.take(enrol, axis=0), vectors.take(test, axis=0))
    if cohort is None:
        return scores
    means, deviations = _cohort_statistics(vectors, unit(np.stack(list(cohort))), top)
    return np.mean([(scores - means[side]) / deviations[side] for side in (trials.enrol, trials.test)], axis=0)


def _cohort_statistics(vectors: np.ndarray, cohort: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    if cohort.shape[1] != vectors.shape[1]:
        raise CrossdiarError(f"the cohort has embeddings of size {cohort.shape[1]}, and the trials {vectors.shape[1]}")
    if (top := min(top, len(cohort))) < 2:
        raise CrossdiarError("score normalisation needs at least two of the cohort's embeddings")
    means, deviations = np.empty((2, len(vectors)))
    for first in range(0, len(vectors), _BLOCK // 8):
        some = slice(first, first + _BLOCK // 8)
        best = np.partition(vectors[some] @ cohort.T, -top)[:, -top:]
        means[some], deviations[some] = best.mean(1), best.std(1).clip(min=1e-6)
    return means, deviations
