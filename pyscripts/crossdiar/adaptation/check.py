"""Whether an adapted model is better than the one that it came from, judged without labels.

A good model hears the same turns when the audio is disturbed a little. One that has collapsed does so too, but it no
longer hears anything like what the first one did.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.core.result import Diarization
from crossdiar.core.turns import Turn
from crossdiar.data.audio import read_audio
from crossdiar.data.labels import speakers_in
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.scoring.der import Errors, diarization_errors
from crossdiar.simulation.generated import generate_noise

SHIFT_SECONDS = 4.55  # about half a window's hop, and half a frame more
NOISE_DB, COLLAR = -15, 0.25
MOST_DRIFT, MOST_REVERSED, LEAST_SPEAKER_SHARE, LEAST_GAIN = 45, 40, 0.7, 0.02
DOUBT, LEAST_SURE_FRAMES = 0.1, 30

Results = Mapping[Excerpt, Diarization]
Turns = Mapping[Excerpt, Sequence[Turn]]


@dataclass(frozen=True)
class Check:
    """In percent, but for the counts."""

    unsteady_before: float  # a model's typical DER on disturbed audio, against its own turns
    unsteady_after: float
    drift: float  # the adapted model's DER against the first one's turns
    reversed: float  # of the pauses, or of the speech, that the first was sure of. A DER hardly shows lost pauses
    speakers_before: int
    speakers_after: int

    @property
    def collapsed(self) -> bool:
        merged = self.speakers_after < LEAST_SPEAKER_SHARE * self.speakers_before
        return merged or self.drift > MOST_DRIFT or self.reversed > MOST_REVERSED

    @property
    def gained(self) -> bool:
        return not self.collapsed and self.unsteady_after < (1 - LEAST_GAIN) * self.unsteady_before


def check(excerpts: Sequence[Excerpt], first: Diarizer, before: Results, adapted: Diarizer, after: Results) -> Check:
    """`before` and `after` have what the two models hear in the excerpts as they are."""
    counts = [sum(len(speakers_in(turns[excerpt])) for excerpt in excerpts) for turns in (before, after)]
    return Check(
        _typical(_disagreement(excerpts, before, _disturbed(first, excerpts), SHIFT_SECONDS)),
        _typical(_disagreement(excerpts, after, _disturbed(adapted, excerpts), SHIFT_SECONDS)),
        sum(_disagreement(excerpts, before, after), Errors()).der,
        _reversed(excerpts, before, after),
        *counts,
    )


def _reversed(excerpts: Sequence[Excerpt], before: Results, after: Results) -> float:
    old, new = (np.concatenate([own[each].posteriors.sum(1) for each in excerpts]) for own in (before, after))
    changes = new[old < DOUBT] > 0.5, new[old > 1 - DOUBT] < 0.5
    return max(100 * int(each.sum()) / max(len(each), LEAST_SURE_FRAMES) for each in changes)


def _disturbed(diarizer: Diarizer, excerpts: Sequence[Excerpt]) -> Turns:
    """The noise is generated, so that a model gains nothing by having learnt the target's pauses by heart."""
    turns = {}
    for seed, excerpt in enumerate(excerpts):
        samples, rate = read_audio(excerpt.path)
        noise = np.resize(generate_noise(np.random.default_rng([1, seed]), rate), len(samples))
        samples = samples + noise * samples.std() / noise.std() * 10 ** (NOISE_DB / 20)
        segmented = diarizer(samples[round(SHIFT_SECONDS * rate) :], sample_rate=rate)
        turns[excerpt] = [Turn(start + SHIFT_SECONDS, end + SHIFT_SECONDS, who) for start, end, who in segmented]
    return turns


def _disagreement(excerpts: Sequence[Excerpt], reference: Turns, other: Turns, since: float = 0) -> list[Errors]:
    regions = {each.path.stem: [(since, each.seconds)] for each in excerpts if each.seconds > since}
    first, second = ({each.path.stem: turns[each] for each in excerpts} for turns in (reference, other))
    return list(diarization_errors(first, second, regions, COLLAR).values())


def _typical(errors: Sequence[Errors]) -> float:
    """A geometric mean of DERs. In a plain one, a single excerpt whose count of speakers flips outweighs the rest."""
    speech = sum(each.speech for each in errors)
    return math.expm1(sum(each.speech / speech * math.log1p(each.der) for each in errors if each.speech))
