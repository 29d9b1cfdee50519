"""Add an affine map to a speaker model, in the manner of within-class covariance normalisation."""

import numpy as np
import torch

from crossdiar.models.speaker_folder import SpeakerModel


def with_whitening(model: SpeakerModel, centre: np.ndarray, deviations: np.ndarray, strength: float) -> SpeakerModel:
    """The map takes off `centre`, (dim,), and shrinks the directions in which a speaker's embeddings vary.

    `deviations`, (items, dim), are embeddings less their own speaker's. A `strength` of 1 makes all directions vary
    alike, and 0 shrinks none.
    """
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(deviations))
    matrix = (axes / np.sqrt(strength * variances / (variances.mean() + 1e-12) + 1 - strength)) @ axes.T
    new = SpeakerModel(model.config.model_copy(update={"whitenings": model.config.whitenings + 1, "threshold": None}))
    new.load_state_dict(model.state_dict(), strict=False)
    values = {"weight": torch.from_numpy(matrix), "bias": torch.from_numpy(-matrix @ centre)}
    new.network.whitenings[-1].load_state_dict(values)
    return new
