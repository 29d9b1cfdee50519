"""Diarization error rate, in continuous time, as NIST's md-eval defines it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crossdiar.core.turns import Turn
from crossdiar.data.rttm import tracks_of
from crossdiar.scoring.matching import best_matching, overlapping_pairs
from crossdiar.scoring.spans import Partition, Spans
from crossdiar.scoring.tally import Tally
from crossdiar.scoring.timeline import TICKS_PER_SECOND, Timeline, Uem


@dataclass(frozen=True)
class Errors(Tally):
    """Seconds of scored reference speech, in which an overlap counts once for each speaker, and of each error."""

    speech: float = 0.0
    miss: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0

    def percent(self, seconds: float) -> float:
        """As a share of the speech. Where there is none, any error is 100%."""
        return 100 * seconds / self.speech if self.speech else 100.0 * (seconds > 0)

    @property
    def wrong(self) -> float:
        return self.miss + self.false_alarm + self.confusion

    @property
    def der(self) -> float:
        return self.percent(self.wrong)

    def rates(self) -> dict[str, float]:
        parts = {"miss": self.miss, "false_alarm": self.false_alarm, "confusion": self.confusion}
        return {"der": self.der} | {name: self.percent(seconds) for name, seconds in parts.items()}


def diarization_errors(
    reference: Mapping[str, Sequence[Turn]],
    system: Mapping[str, Sequence[Turn]],
    uem: Uem | None = None,
    collar: float = 0.0,
    ignore_overlaps: bool = False,
) -> dict[str, Errors]:
    """Score the recordings of the UEM, or without one those of the reference. Any that the system lacks is missed."""
    return errors_on(Timeline(tracks_of(reference), tracks_of(system), uem), collar, ignore_overlaps)


def errors_on(timeline: Timeline, collar: float, ignore_overlaps: bool) -> dict[str, Errors]:
    """Each recording's errors, under the mapping of speakers that agrees for the longest time."""
    pairs = overlapping_pairs(timeline)
    mapped = best_matching(pairs.reference, pairs.system, pairs.ticks)
    agreements = pairs.spans.select(mapped[pairs.spans.owner])

    partition = Partition(timeline.reference.turns, timeline.system.turns, agreements, _collars(timeline, collar))
    in_reference, in_system, correct, collars = map(partition.depth, range(4))
    scored = collars == 0
    if ignore_overlaps:
        scored &= in_reference < 2
    length, paired = partition.length * scored, np.minimum(in_reference, in_system)

    first_intervals = np.searchsorted(partition.start, np.arange(len(timeline.recordings) + 1) * timeline.stride)
    running = np.zeros(len(length) + 1, dtype=np.int64)
    seconds = []
    for speakers in in_reference, in_reference - paired, in_system - paired, paired - correct:
        np.cumsum(speakers * length, out=running[1:])
        seconds.append((np.diff(running[first_intervals]) / TICKS_PER_SECOND).tolist())
    return dict(zip(timeline.recordings, map(Errors, *seconds, strict=True), strict=True))


def _collars(timeline: Timeline, collar: float) -> Spans:
    """The time on each side of every reference boundary, kept within its own recording."""
    width = round(collar * TICKS_PER_SECOND)
    turns = timeline.reference.turns
    boundary = np.sort(np.concatenate((turns.start, turns.end))) if width else turns.start[:0]
    recording = boundary // timeline.stride
    origin = recording * timeline.stride
    return Spans(
        np.maximum(boundary - width, origin), np.minimum(boundary + width, origin + timeline.stride), recording
    )
