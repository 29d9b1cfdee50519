"""Stage 3, the transform: embeddings of length 1, through any whitening that adaptation has fitted to a domain."""

import numpy as np
import torch

from crossdiar.core.vectors import unit
from crossdiar.models.speaker import Whitenings


class Transform:
    def __init__(self, whitenings: Whitenings | None = None) -> None:
        self.whitenings = whitenings

    @torch.inference_mode()
    def __call__(self, embeddings: np.ndarray) -> np.ndarray:
        """(chunks, dim) -> (chunks, dim)."""
        if self.whitenings and len(embeddings):
            device = next(self.whitenings.parameters()).device
            embeddings = self.whitenings(torch.from_numpy(embeddings).to(device)).cpu().numpy()
        return unit(embeddings)
