"""Stage 3, the transform: embeddings of length 1, through any whitening that adaptation has fitted to a domain."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from crossdiar.compute import Array, as_numpy
from crossdiar.core.vectors import unit
from crossdiar.models.schema import SpeakerConfig


class Transform:
    def __init__(self, whitenings: Sequence[tuple[np.ndarray, np.ndarray]] = ()) -> None:
        self.whitenings = whitenings  # the matrix and the offset of each

    @classmethod
    def of(cls, config: SpeakerConfig, weights: Mapping[str, Array]) -> Self:
        """From the weights of a `SpeakerModel`."""
        layers = (f"network.whitenings.{number}" for number in range(config.whitenings))
        return cls([(as_numpy(weights[f"{own}.weight"]), as_numpy(weights[f"{own}.bias"])) for own in layers])

    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        """(chunks, dim) -> (chunks, dim)."""
        for matrix, offset in self.whitenings if len(embeddings) else ():
            embeddings = unit(embeddings) @ matrix.T + offset
        return unit(embeddings)
