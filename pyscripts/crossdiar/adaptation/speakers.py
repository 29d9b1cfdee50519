"""The target's speakers as the embedding hears them: how far apart they lie, and which of them are one person."""

import math
from collections.abc import Mapping
from itertools import combinations, groupby, islice
from pathlib import Path

import numpy as np
from scipy.ndimage import minimum_filter1d

from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.adaptation.teacher import Labels
from crossdiar.pipeline.diarizer import Segmented
from crossdiar.pipeline.linking import MOST_VOICES, VOICE_DISTANCE, cluster_voices
from crossdiar.pipeline.windows import PIECE_HOP, Windows
from crossdiar.scoring.cosine import unit

MAYBE_SPEECH, SURE_SPEECH = 0.3, 0.7
NEAR_FRAMES = 7  # in which nobody else may talk, around a frame of a voice
LEAST_PIECES = 8
SAME_PERSON = 0.4  # of the usual distance between two speakers of one excerpt

Speaker = tuple[Path, int]  # an excerpt's file, and a column of its labels
Embeddings = Mapping[Speaker, np.ndarray]  # the embeddings of the pieces in which each talks alone


def talks_alone(talking: np.ndarray) -> np.ndarray:
    others_silent = talking.sum(1, keepdims=True) - talking < MAYBE_SPEECH
    return (talking > SURE_SPEECH) & minimum_filter1d(others_silent, NEAR_FRAMES, axis=0)


def embeddings_of(segmented: Mapping[Excerpt, Segmented], labels: Labels) -> Embeddings:
    voices = {}
    for excerpt, own in segmented.items():
        if isinstance(own.output, Windows):
            pieces, alone = own.output.pieces, talks_alone(labels[excerpt.path])[::PIECE_HOP]
            for column in np.flatnonzero(alone.sum(0) >= LEAST_PIECES).tolist():
                voices[excerpt.path, column] = pieces[: len(alone)][alone[: len(pieces), column]]
    return voices


def stretch(before: Embeddings, after: Embeddings) -> float:
    """How many times as far apart the same speakers lie with a new embedding."""
    old, new = (_usual_gap({who: own.mean(0) for who, own in voices.items()}) for voices in (before, after))
    return new / old if old else 1


def people_of(voices: Embeddings) -> dict[Speaker, int]:
    """A number for each person. The excerpts of a long recording have the same few again and again."""
    if not voices:
        return {}
    centres = {who: unit(own.mean(0)) for who, own in islice(voices.items(), MOST_VOICES)}
    usual = _usual_gap(centres) ** 2 / 2 or VOICE_DISTANCE  # one less the cosine
    files = np.array([path.name for path, _ in centres])
    people = cluster_voices(np.stack([*centres.values()]), files, 1, len(centres), SAME_PERSON * usual)
    return dict(zip(centres, people.tolist(), strict=True))


def _usual_gap(centres: Mapping[Speaker, np.ndarray]) -> float:
    """Between two speakers of one excerpt; 0 if none has two."""
    pairs = (pair for _, own in groupby(centres, lambda who: who[0]) for pair in combinations(own, 2))
    return float(np.median([math.dist(centres[one], centres[other]) for one, other in pairs] or [0.0]))
