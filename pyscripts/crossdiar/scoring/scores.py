"""Score a system's output: check that the files belong together, then compute every column."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from crossdiar.core.errors import CrossdiarError, some_of
from crossdiar.data.rttm import MAX_SECONDS, Tracks
from crossdiar.scoring.clustering import Contingency, contingency_on
from crossdiar.scoring.der import Errors, errors_on
from crossdiar.scoring.jer import Jaccard, jaccard_on
from crossdiar.scoring.timeline import TICKS_PER_SECOND, Timeline, Uem

log = logging.getLogger(__name__)

Row = dict[str, float]


@dataclass(frozen=True)
class Rule:
    """How to score. The defaults are dscore's."""

    collar: float = 0.0
    ignore_overlaps: bool = False
    step: float = 0.01
    jer_min_ref_dur: float = 0.0

    def __post_init__(self) -> None:
        for name, least in ("collar", 0), ("step", 1 / TICKS_PER_SECOND), ("jer_min_ref_dur", 0):
            if not least <= (seconds := getattr(self, name)) <= MAX_SECONDS:
                raise CrossdiarError(f"{name} is {seconds}, and must be from {least} to {MAX_SECONDS:,.0f} seconds")

    def __str__(self) -> str:
        collar = f"collar {self.collar:g} s on each side of a reference boundary" if self.collar else "no collar"
        return f"{collar}; overlapped speech {'not ' * self.ignore_overlaps}scored"


@dataclass(frozen=True)
class Scores:
    """A row of named numbers for each recording, and one for them all."""

    files: dict[str, Row]
    overall: Row


def score(reference: Tracks, system: Tracks, uem: Uem | None, rule: Rule, der_only: bool = False) -> Scores:
    exact = Timeline(reference, system, uem)
    errors = errors_on(exact, rule.collar, rule.ignore_overlaps)
    total = sum(errors.values(), Errors())
    if not total.speech:
        raise CrossdiarError(f"no time is left to score: no reference speech remains in the scored regions ({rule})")
    files, overall = {name: _der_row(its_errors) for name, its_errors in errors.items()}, _der_row(total)
    if not der_only:
        frames = Timeline(reference, system, uem, rule.step)
        jaccard = jaccard_on(frames, exact, int(rule.jer_min_ref_dur / rule.step))
        contingency = contingency_on(frames)
        for name, row in files.items():
            row |= _frame_row(jaccard[name], contingency[name])
        overall |= _frame_row(sum(jaccard.values(), Jaccard()), sum(contingency.values(), Contingency()))
    return Scores(files, overall)


def _der_row(errors: Errors) -> Row:
    return errors.rates() | {f"{name}_seconds": seconds for name, seconds in vars(errors).items()}


def _frame_row(jaccard: Jaccard, contingency: Contingency) -> Row:
    return {"jer": jaccard.jer} | contingency.metrics()


def check_recordings(reference: Tracks, system: Tracks, uem: Uem | None, role: str = "system") -> None:
    """Refuse files that have no recording in common, and name the recordings that only some of them have."""
    if not reference:
        raise CrossdiarError("no time is left to score: the reference has no turns")
    if system:
        _check_shared(reference, system, role)
    if uem is not None:
        _check_shared(reference, uem, "UEM")
    scored, scope = (reference.keys(), "reference") if uem is None else (uem.keys(), "UEM")
    for recordings, note in (
        ((reference.keys() & scored) - system.keys(), f"no {role} turns, so all speech is missed"),
        (scored - reference.keys(), f"no reference turns, so any {role} speech is a false alarm"),
        ((reference.keys() | system.keys()) - scored, f"not in the {scope}, so not scored"),
    ):
        if recordings:
            log.warning("warning: %s: %s", note, some_of(sorted(recordings), 20))


def _check_shared(reference: Tracks, others: Iterable[str], role: str) -> None:
    if reference.keys().isdisjoint(others):
        raise CrossdiarError(
            f"no recording id is in both the reference ({some_of(sorted(reference))}) "
            f"and the {role} ({some_of(sorted(others)) or 'empty'})"
        )
