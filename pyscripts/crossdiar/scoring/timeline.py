"""Reference and system with their recordings laid end to end, so that one pass of array code scores a whole set."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from crossdiar.core.errors import CrossdiarError
from crossdiar.data.rttm import TIME_DIGITS, Tracks
from crossdiar.data.uem import Region
from crossdiar.scoring.spans import Spans, depth_at_starts, intersect, merge

Uem = Mapping[str, Sequence[Region]]

TICKS_PER_SECOND = 10**TIME_DIGITS
MAX_SPEAKERS_AT_ONCE = 64  # keeps the number of overlapping pairs of turns in proportion to the number of turns
_MAX_TICKS = 2**62


class Side(NamedTuple):
    """The reference or the system. Speakers are numbered through the whole set, by recording and then by name."""

    turns: Spans
    recording_of: np.ndarray  # for each speaker

    def ticks_spoken(self) -> np.ndarray:
        return np.bincount(self.turns.owner, self.turns.length, len(self.recording_of))


class Timeline:
    """The recordings of the UEM, or without one those of the reference, with turns merged and trimmed to it.

    A tick is a microsecond or, given `step`, a frame of that many seconds.
    """

    def __init__(self, reference: Tracks, system: Tracks, uem: Uem | None, step: float | None = None) -> None:
        self.recordings = sorted(reference if uem is None else uem)
        self._to_ticks: Callable[[np.ndarray], np.ndarray] = (
            _microseconds if step is None else lambda seconds: _first_frames(seconds, step)
        )
        if uem is None:
            uem = {name: _extent(reference[name], system.get(name, {})) for name in self.recordings}
        last = np.array([max((end for _, end in uem[name]), default=0.0) for name in self.recordings])
        self._lengths = _microseconds(last) if step is None else (last / step).astype(np.int64)  # whole frames only
        self.stride = int(self._lengths.max(initial=0)) + 2  # recording i starts at tick i * stride

        bounds = [list(chain.from_iterable(uem[name])) for name in self.recordings]
        self.regions = self._place(bounds, np.arange(len(bounds)), touching=True)
        self.reference = self._side(reference, "reference")
        self.system = self._side(system, "system")

    def sum_by_recording(self, recording: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(recording, values, len(self.recordings))

    def _place(self, bounds: Sequence[Sequence[float]], recording_of: np.ndarray, touching: bool = False) -> Spans:
        """Merge each owner's start, end, start, end... and put them on the axis."""
        if len(bounds) * self.stride > _MAX_TICKS:
            raise CrossdiarError(f"{len(bounds):,} speakers or recordings are too many to score over so long a time")
        owner = np.repeat(np.arange(len(bounds)), [len(times) // 2 for times in bounds])
        seconds = np.fromiter(chain.from_iterable(bounds), float, 2 * len(owner))
        lengths = self._lengths[recording_of][owner]
        start, end = (self._to_ticks(times).clip(0, lengths) for times in (seconds[::2], seconds[1::2]))
        start, end, owner = merge(Spans(start, end, owner), self.stride, touching)
        offset = (recording_of * self.stride)[owner]
        return Spans(start + offset, end + offset, owner).in_order()

    def _side(self, tracks: Tracks, role: str) -> Side:
        speakers = [tracks.get(name, {}) for name in self.recordings]
        recording_of = np.repeat(np.arange(len(speakers)), [len(times_of) for times_of in speakers])
        turns = self._place([times_of[name] for times_of in speakers for name in sorted(times_of)], recording_of)
        crowded = turns.owner[depth_at_starts(turns) > MAX_SPEAKERS_AT_ONCE]
        if len(crowded):
            raise CrossdiarError(
                f"recording {self.recordings[recording_of[crowded[0]]]} of the {role} has more than "
                f"{MAX_SPEAKERS_AT_ONCE} speakers talking at once, the most that can be scored"
            )
        trimmed, _ = intersect(turns, self.regions)
        return Side(trimmed.in_order(), recording_of)


def _extent(*sides: Mapping[str, Iterable[float]]) -> list[Region]:
    tracks = [times for speakers in sides for times in speakers.values()]
    return [(min(map(min, tracks)), max(map(max, tracks)))] if tracks else []


def _microseconds(seconds: np.ndarray) -> np.ndarray:
    return np.rint(seconds * TICKS_PER_SECOND).astype(np.int64)


def _first_frames(seconds: np.ndarray, step: float) -> np.ndarray:
    """The least i with i * step >= seconds. The test is made in floating point, to put frames where dscore does."""
    nearest = np.rint(seconds / step)
    return (nearest + (nearest * step < seconds)).astype(np.int64)
