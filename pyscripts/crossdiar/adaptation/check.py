"""The collapse check: whether a model has lost touch with real audio, whatever any other measure says of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from crossdiar.adaptation.diarizing import Results
from crossdiar.adaptation.excerpts import Turns, as_folder
from crossdiar.adaptation.teacher import activity_of
from crossdiar.config.diarization import ScoringConfig
from crossdiar.core.result import POSTERIOR_RATE
from crossdiar.data.labels import speakers_in
from crossdiar.scoring.der import Errors, diarization_errors

MOST_DRIFT, MOST_REVERSED, LEAST_SPEAKER_SHARE = 45, 40, 0.7
DOUBT, LEAST_SURE_SECONDS = 0.1, 3
COLLAR_FRAMES = 2  # of a pause, beside a turn: a model that has learnt generous labels fills those


@dataclass(frozen=True)
class Check:
    """In percent, but for the counts. The reference is the labels or, where there are none, the teacher's turns."""

    drift: float  # the model's DER against the reference
    reversed: float  # of the pauses, or of the speech, that the start was sure and right about. A DER hardly shows it
    speakers_before: int  # of the start or of the reference, whichever has fewer
    speakers_after: int
    drift_before: float = 0

    @property
    def collapsed(self) -> bool:
        merged = self.speakers_after < LEAST_SPEAKER_SHARE * self.speakers_before
        return merged or self.drift > max(MOST_DRIFT, self.drift_before) or self.reversed > MOST_REVERSED


def check(reference: Turns, before: Results, after: Results) -> Check:
    """`before` and `after` are what the start and the new model make of the reference's excerpts."""
    counts = [sum(len(speakers_in(own[each])) for each in reference) for own in (reference, before, after)]
    old, new = (sum(errors_of(reference, own, ScoringConfig()).values(), Errors()).der for own in (before, after))
    return Check(new, _reversed(reference, before, after), min(counts[:2]), counts[2], old)


def errors_of(reference: Turns, system: Turns, scoring: ScoringConfig) -> Mapping[str, Errors]:
    """By the excerpts' names."""
    folder, turns = as_folder(reference), {each.name: system[each] for each in reference}
    return diarization_errors(folder.turns, turns, folder.regions, scoring.collar, scoring.ignore_overlaps)


def _reversed(reference: Turns, before: Results, after: Results) -> float:
    frames = []
    for excerpt, turns in reference.items():
        given = activity_of(turns, excerpt.seconds, POSTERIOR_RATE).values
        near_speech = maximum_filter1d(given, 2 * COLLAR_FRAMES + 1, axis=0)
        each = given, near_speech, before[excerpt].posteriors, after[excerpt].posteriors
        frames.append([own[: min(map(len, each))].sum(1) for own in each])
    speech, near_speech, old, new = np.concatenate(frames, axis=1)
    changes = new[(old < DOUBT) & (near_speech == 0)] > 0.5, new[(old > 1 - DOUBT) & (speech > 0)] < 0.5
    return max(100 * int(each.sum()) / max(len(each), LEAST_SURE_SECONDS * POSTERIOR_RATE) for each in changes)
