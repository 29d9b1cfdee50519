"""Fit an embedding to a domain with one affine map, in the manner of within-class covariance normalisation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossdiar.models.speaker_folder import load_speaker_model
from crossdiar.models.storage import save_model
from crossdiar.training.speaker_whitening import with_whitening

LEAST_SPEAKERS = 2
# The mean of a few speakers is partly those speakers, and the many may be one person again and again.
MOST_OF_MEAN, SPEAKERS_FOR_HALF = 0.9, 4


def whiten(start: Path, speakers: Sequence[np.ndarray], strength: float, out: Path) -> bool:
    """Save `start` with the map added, from each speaker's embeddings, (chunks, dim). False if they are too few."""
    if len(speakers) < LEAST_SPEAKERS:
        return False
    centre = np.concatenate(speakers).mean(0) * MOST_OF_MEAN * len(speakers) / (len(speakers) + SPEAKERS_FOR_HALF)
    deviations = np.concatenate([own - own.mean(0) for own in speakers])
    new = with_whitening(load_speaker_model(start), centre, deviations, strength)
    save_model(out, new, new.config)
    return True
