"""Jaccard error rate, on frames, as dscore defines it."""

from dataclasses import dataclass

from crossdiar.scoring.matching import best_matching, overlapping_pairs
from crossdiar.scoring.tally import Tally
from crossdiar.scoring.timeline import Timeline


@dataclass(frozen=True)
class Jaccard(Tally):
    """Counts of speakers, and the sum over the mapped pairs of intersection over union."""

    reference_speakers: float = 0.0
    system_speakers: float = 0.0
    similarity: float = 0.0

    @property
    def jer(self) -> float:
        if not self.reference_speakers:
            return 100.0 * (self.system_speakers > 0)
        return 100 * (1 - self.similarity / self.reference_speakers)


def jaccard_on(frames: Timeline, exact: Timeline, least_frames: int) -> dict[str, Jaccard]:
    """`exact` tells who speaks in the scored regions at all: a speaker too brief to cover a frame still counts."""
    reference_frames, system_frames = frames.reference.ticks_spoken(), frames.system.ticks_spoken()
    counted = (exact.reference.ticks_spoken() > 0) & (reference_frames >= least_frames)

    pairs = overlapping_pairs(frames)
    union = reference_frames[pairs.reference] + system_frames[pairs.system] - pairs.ticks
    similarity = pairs.ticks / union * counted[pairs.reference]
    mapped = best_matching(pairs.reference, pairs.system, similarity)

    sums = (
        frames.sum_by_recording(frames.reference.recording_of, counted),
        frames.sum_by_recording(frames.system.recording_of, exact.system.ticks_spoken() > 0),
        frames.sum_by_recording(frames.reference.recording_of[pairs.reference], similarity * mapped),
    )
    return dict(zip(frames.recordings, map(Jaccard, *(values.tolist() for values in sums), strict=True), strict=True))
