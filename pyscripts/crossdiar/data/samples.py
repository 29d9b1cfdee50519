"""The form that samples have between decoding and the networks."""

import numpy as np


def as_float(samples: np.ndarray) -> np.ndarray:
    """Integers or floats -> float32 of the same shape, in which full scale is 1."""
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    scaled = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32)
    return scaled - 1 if samples.dtype.kind == "u" else scaled
