"""The target's speakers by their embeddings: how far apart they lie, and which of them are one person."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, groupby, islice
from pathlib import Path

import numpy as np
from scipy.ndimage import minimum_filter1d

from crossdiar.adaptation.diarizing import CachedDiarizer
from crossdiar.adaptation.excerpts import Excerpt
from crossdiar.adaptation.teacher import Labels
from crossdiar.clustering.agglomerative import average_linkage
from crossdiar.clustering.labels import MOST_COMPARED, SpeakerCount
from crossdiar.core.activity import Activity
from crossdiar.core.vectors import unit

MAYBE_SPEECH, SURE_SPEECH = 0.3, 0.7
MARGIN_SECONDS = 0.3  # in which nobody else may talk, on each side of speech that counts as alone
LEAST_CHUNKS, LEAST_CLEAN = 3, 0.5
USUAL_DISTANCE = 0.2  # where no excerpt has two speakers to measure it by
SAME_PERSON = 0.4  # of the usual distance between two speakers of one excerpt

Speaker = tuple[Path, int]  # an excerpt's file, and a column of its labels
Embeddings = Mapping[Speaker, np.ndarray]  # the embeddings of the chunks in which each talks alone


def talks_alone(activity: Activity) -> np.ndarray:
    """(frames, speakers)."""
    talking, frames = activity.values, 2 * round(MARGIN_SECONDS * activity.frame_rate) + 1
    others_silent = talking.sum(1, keepdims=True) - talking < MAYBE_SPEECH
    return (talking > SURE_SPEECH) & minimum_filter1d(others_silent, frames, axis=0)


def embeddings_of(model: CachedDiarizer, excerpts: Sequence[Excerpt], labels: Labels) -> Embeddings:
    if not (extractor := model.diarizer.stages.extractor):
        return {}
    found = {}
    for excerpt, own in model.segment(excerpts).items():
        if (chunks := own.chunks) and (activity := labels[excerpt.path]).values.size:
            alone, embeddings = talks_alone(activity), extractor.transform(own.embeddings)
            middles = (own.chunk_middles * activity.frame_rate).astype(int).clip(max=len(alone) - 1)
            whose = alone[middles] & (chunks.clean > LEAST_CLEAN)[:, None]  # (chunks, speakers)
            for column in np.flatnonzero(whose.sum(0) >= LEAST_CHUNKS).tolist():
                found[excerpt.path, column] = embeddings[whose[:, column]]
    return found


def distance_factor(before: Embeddings, after: Embeddings) -> float:
    """How many times as far apart the same speakers lie with a new transform, in the clustering's own terms.

    That distance is one less a cosine, which goes with the square of the gap between two centroids.
    """
    old, new = (_usual_gap({who: own.mean(0) for who, own in embeddings.items()}) for embeddings in (before, after))
    return (new / old) ** 2 if old else 1


def people_of(embeddings: Embeddings) -> dict[Speaker, int]:
    """A number for each person. The excerpts of a long recording have the same few again and again."""
    if not embeddings:
        return {}
    centres = {who: unit(own.mean(0)) for who, own in islice(embeddings.items(), MOST_COMPARED)}
    usual = _usual_gap(centres) ** 2 / 2 or USUAL_DISTANCE  # one less the cosine
    files = np.array([path.name for path, _ in centres])
    people = average_linkage(np.stack([*centres.values()]), SpeakerCount(1, len(centres)), SAME_PERSON * usual, files)
    return dict(zip(centres, people.tolist(), strict=True))


def _usual_gap(centres: Mapping[Speaker, np.ndarray]) -> float:
    """Between two speakers of one excerpt; 0 if none has two."""
    pairs = (pair for _, own in groupby(centres, lambda who: who[0]) for pair in combinations(own, 2))
    return float(np.median([math.dist(centres[one], centres[other]) for one, other in pairs] or [0.0]))
