"""How well scores tell target trials from the others: EER and minDCF, and how sure a difference in EER is."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from crossdiar.core.errors import CrossdiarError

TARGET_PRIOR = 0.01
RESAMPLES = 1000
_BOOTSTRAP_THRESHOLDS = 2000


class ErrorCurve(NamedTuple):
    """Error rates when trials below each distinct score are rejected, and last when all are. Ties fall together."""

    thresholds: np.ndarray
    misses: np.ndarray
    false_alarms: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, targets: np.ndarray) -> Self:
        if targets.all() or not targets.any():
            raise CrossdiarError("an error rate needs both target and nontarget trials")
        thresholds, places = np.unique(scores, return_inverse=True)
        return cls(thresholds, *_rates(np.bincount(places, targets), np.bincount(places, ~targets)))

    @property
    def eer(self) -> float:
        """In percent, where the line through the curve's points crosses the diagonal."""
        return _crossing(self.misses, self.false_alarms)

    @property
    def eer_threshold(self) -> float:
        return float(self.thresholds[np.abs(self.misses - self.false_alarms)[:-1].argmin()])

    def min_dcf(self, prior: float = TARGET_PRIOR) -> float:
        """With both errors at one cost, over the cost of the better of always accepting and always rejecting."""
        return float((prior * self.misses + (1 - prior) * self.false_alarms).min() / min(prior, 1 - prior))


def _rates(targets: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the number of each kind of trial at each score."""
    return np.append(0, targets.cumsum()) / targets.sum(), 1 - np.append(0, others.cumsum()) / others.sum()


def _crossing(misses: np.ndarray, false_alarms: np.ndarray) -> float:
    return 100 * float(np.interp(0, misses - false_alarms, misses))


def resampled_eers(
    scores: Mapping[str, np.ndarray], targets: np.ndarray, enrol_speakers: np.ndarray, test_speakers: np.ndarray
) -> dict[str, np.ndarray]:
    """Each system's EER on the same draws of the speakers. Trials share speakers, so drawing trials would be too sure.

    A trial between two speakers counts as often as the product of their draws, and one of a single speaker as theirs.
    """
    from scipy.sparse import csr_array

    names, numbers = np.unique([enrol_speakers, test_speakers], return_inverse=True)
    pairs, pair_of = np.unique(numbers.reshape(2, -1).T @ [len(names), 1], return_inverse=True)
    first, second = np.divmod(pairs, len(names))
    tables = {}
    for system, own in scores.items():
        edges = np.quantile(own, np.linspace(0, 1, _BOOTSTRAP_THRESHOLDS - 1))
        rows = np.searchsorted(edges, own) + _BOOTSTRAP_THRESHOLDS * ~targets
        tables[system] = csr_array((np.ones(len(own)), (rows, pair_of)), (2 * _BOOTSTRAP_THRESHOLDS, len(pairs)))

    eers: dict[str, list[float]] = {system: [] for system in scores}
    for draws in np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES):
        weights = np.where(first == second, draws[first], draws[first] * draws[second]).astype(float)
        for system, table in tables.items():
            counts = (table @ weights).reshape(2, -1)
            if counts.any(axis=1).all():
                eers[system].append(_crossing(*_rates(*counts)))
    return {system: np.array(own) for system, own in eers.items()}
