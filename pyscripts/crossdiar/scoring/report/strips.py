"""Lay out timelines of the reference against each system's output."""

from dataclasses import dataclass

import numpy as np

from crossdiar.scoring.matching import best_matching, overlapping_pairs
from crossdiar.scoring.report.axes import Axis
from crossdiar.scoring.report.results import ONE_SPEAKER, Result
from crossdiar.scoring.spans import Spans, merge
from crossdiar.scoring.timeline import TICKS_PER_SECOND, Timeline

WIDTH = 840
MAX_SECONDS = 120
OTHER_LANE = 6  # shared by all but the six who talk most, and by system speakers who are mapped to none of them

Bars = dict[int, list[tuple[int, int]]]  # by lane: left edges and widths


@dataclass(frozen=True)
class Strip:
    name: str
    der: float | None
    bars: Bars


@dataclass(frozen=True)
class Example:
    recording: str
    reason: str
    x: Axis
    scored: list[tuple[int, int]]
    strips: list[Strip]

    @property
    def lanes(self) -> list[int]:
        return sorted({lane for strip in self.strips for lane in strip.bars})


def examples(results: list[Result]) -> list[Example]:
    """Of one set's results, the recordings with the last system's lowest, median and highest DER."""
    files = results[-1].scores.files
    ranked = sorted((name for name in files if files[name]["speech_seconds"]), key=lambda name: files[name]["der"])
    picks = {"lowest": ranked[0], "median": ranked[len(ranked) // 2], "highest": ranked[-1]}
    reasons = {name: f"{reason} DER" if len(ranked) > 1 else "" for reason, name in picks.items()}
    systems = [result for result in results if result.system.name != ONE_SPEAKER]
    return [_example(name, reason, systems) for name, reason in reasons.items()]


def _example(recording: str, reason: str, results: list[Result]) -> Example:
    labels = results[0].labels
    timelines = [Timeline(labels.reference, result.output, {recording: labels.uem[recording]}) for result in results]
    reference, regions = timelines[0].reference, timelines[0].regions
    start = float(reference.turns.start[0] // TICKS_PER_SECOND)
    x = Axis(start, min(start + MAX_SECONDS, float(regions.end[-1] / TICKS_PER_SECOND)), 0, WIDTH)

    rank = np.argsort(np.argsort(-reference.ticks_spoken(), kind="stable"))
    lane_of = np.minimum(rank, OTHER_LANE)
    strips = [Strip("reference", None, _bars(reference.turns, lane_of, x))]
    for result, timeline in zip(results, timelines, strict=True):
        bars = _bars(timeline.system.turns, _system_lanes(timeline, lane_of), x)
        strips.append(Strip(result.system.name, result.scores.files[recording]["der"], bars))
    return Example(recording, reason, x, _bars(regions, np.array([0]), x)[0], strips)


def _system_lanes(timeline: Timeline, reference_lanes: np.ndarray) -> np.ndarray:
    pairs = overlapping_pairs(timeline)
    mapped = best_matching(pairs.reference, pairs.system, pairs.ticks)
    lanes = np.full(len(timeline.system.recording_of), OTHER_LANE)
    system, reference = pairs.system[mapped], pairs.reference[mapped]
    lanes[system] = reference_lanes[reference]
    return lanes


def _bars(spans: Spans, lane_of: np.ndarray, x: Axis) -> Bars:
    """Bars are whole pixels and merge where they meet, so that their number is bounded."""
    start, end = (np.interp(ticks / TICKS_PER_SECOND, (x.low, x.high), (0, WIDTH)) for ticks in spans[:2])
    left = np.rint(start).astype(int)
    pixels = Spans(left, np.maximum(np.rint(end).astype(int), left + 1), lane_of[spans.owner])
    bars: Bars = {}
    for first, last, lane in np.transpose(merge(pixels.select(end > start), WIDTH + 3, touching=True)).tolist():
        bars.setdefault(lane, []).append((first, last - first))
    return bars
