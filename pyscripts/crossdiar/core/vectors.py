"""Embeddings are compared by their directions."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector along the last axis to length 1."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)
