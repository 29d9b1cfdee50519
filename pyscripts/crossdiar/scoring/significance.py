"""Whether one system's DER is really below another's: a paired bootstrap over recordings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.rttm import Tracks
from crossdiar.scoring.der import Errors, errors_on
from crossdiar.scoring.scores import Rule, check_recordings
from crossdiar.scoring.timeline import Timeline, Uem

DRAWS = 2000
FEWEST_FOR_TRUST = 10  # recordings; with fewer, a bootstrap's intervals are too narrow
_PERCENTILES = (2.5, 97.5)

Runs = Sequence[Mapping[str, Errors]]  # a system's errors by recording, for each of its seeds


@dataclass(frozen=True)
class Comparison:
    """In percent. `difference` is the system's DER less the baseline's, and `change` is that in proportion."""

    der: float
    der_interval: list[float]
    baseline_der: float
    difference: float
    difference_interval: list[float]
    change: float
    change_interval: list[float]
    p: float  # two-sided
    recordings: int

    @property
    def sign(self) -> int:
        """-1 where the system is surely the better, 1 where the baseline is, and else 0."""
        return (self.difference_interval[0] > 0) - (self.difference_interval[1] < 0)

    def __str__(self) -> str:
        verdict = ("the system is better", "neither is shown to be better", "the baseline is better")[self.sign + 1]
        text = (
            "DER {der:.2f} against the baseline's {baseline_der:.2f}: {difference:+.2f} points ({0:+.2f} to {1:+.2f}), "
            "or {change:+.1f}% ({2:+.1f} to {3:+.1f}); p = {p:.3f}, and {verdict}.\n"
            "The intervals are of 95%, from resampling the {recordings} recordings."
        ).format(*self.difference_interval, *self.change_interval, verdict=verdict, **vars(self))
        return text + " With so few, they are too narrow." * (self.recordings < FEWEST_FOR_TRUST)


def errors_by_recording(reference: Tracks, output: Tracks, uem: Uem | None, rule: Rule) -> dict[str, Errors]:
    return errors_on(Timeline(reference, output, uem), rule.collar, rule.ignore_overlaps)


def compare_outputs(reference: Tracks, system: Tracks, baseline: Tracks, uem: Uem | None, rule: Rule) -> Comparison:
    check_recordings(reference, baseline, uem, "baseline")
    return compare(*([errors_by_recording(reference, output, uem, rule)] for output in (system, baseline)))


def compare(system: Runs, baseline: Runs) -> Comparison:
    """Both are scored on the same draw of recordings. A system's DER is the mean of its seeds', which are drawn too."""
    names = list(system[0])
    if len(names) < 2:
        raise CrossdiarError("a comparison resamples recordings, and needs two or more")
    speech = np.array([system[0][name].speech for name in names])
    if not speech.any():
        raise CrossdiarError("no time is left to score, and so nothing to compare")
    wrong = [np.array([[run[name].wrong for name in names] for run in runs]) for runs in (system, baseline)]
    rng, ders = np.random.default_rng(0), [[own.mean(0).sum() / speech.sum() for own in wrong]]
    while len(ders) <= DRAWS:
        counts = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        if total := speech @ counts:
            ders.append([rng.choice(own @ counts, len(own)).mean() / total for own in wrong])
    ours, theirs = 100 * np.array(ders).T
    differences = ours - theirs
    changes = 100 * differences / theirs.clip(min=0.01)
    rarer_side = min((differences[1:] >= 0).sum(), (differences[1:] <= 0).sum())
    return Comparison(
        *_with_interval(ours),
        float(theirs[0]),
        *_with_interval(differences),
        *_with_interval(changes),
        min(2 * (int(rarer_side) + 1) / (DRAWS + 1), 1),
        len(names),
    )


def _with_interval(values: np.ndarray) -> tuple[float, list[float]]:
    """The first is the measured one, and the others are drawn."""
    return float(values[0]), np.percentile(values[1:], _PERCENTILES).tolist()
