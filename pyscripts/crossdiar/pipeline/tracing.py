"""The probability that each speaker talks in each 100 ms, for a recording of any length."""

import numpy as np
import torch
from torch import Tensor

from crossdiar.models.eend import FEATURE_FLOOR, OUTPUTS_PER_SECOND, Eend
from crossdiar.models.subsampling import SUBSAMPLING

MEMORY_SHARE = 0.2  # of a window
PIECE_FRAMES = 10


@torch.inference_mode()
def posteriors(network: Eend, features: Tensor, window_seconds: float) -> np.ndarray:
    """A recording that fits a window is heard whole. A longer one is cut into equal windows.

    The model orders its speakers anew in each. So a window is preceded by the clearest seconds of each speaker so far,
    and its outputs are put in the order that agrees with those: a speaker keeps their label over any silence.
    """
    frames, speakers = -(-len(features) // SUBSAMPLING), network.config.num_speakers
    result = np.zeros((frames, speakers), np.float32)
    windows = -(-frames // round(window_seconds * OUTPUTS_PER_SECOND))
    pieces_each = max(round(MEMORY_SHARE * window_seconds * OUTPUTS_PER_SECOND / PIECE_FRAMES / speakers), 1)
    for window in range(windows):
        start, end = window * frames // windows, (window + 1) * frames // windows
        remembered = _clearest_frames(result[:start], pieces_each)
        rows = torch.from_numpy((remembered[:, None] * SUBSAMPLING + np.arange(SUBSAMPLING)).ravel())
        heard = torch.cat([features[rows], features[start * SUBSAMPLING : end * SUBSAMPLING]])
        outputs = network(heard[None].to(network.device))[0].sigmoid().cpu().numpy()
        if len(remembered):
            outputs = outputs[:, _matching_order(result[remembered], outputs[: len(remembered)])]
        result[start:end] = outputs[len(remembered) :]
    if frames:
        result *= has_sound(features[None]).cpu().numpy().T
    return result


def has_sound(features: Tensor) -> Tensor:
    """For each 100 ms of each item. Mean removal would turn digital silence into an ordinary-looking input."""
    return torch.max_pool1d(features.amax(2), [SUBSAMPLING], ceil_mode=True) > FEATURE_FLOOR


def _clearest_frames(earlier: np.ndarray, pieces_each: int) -> np.ndarray:
    """The frames of the one-second pieces in which each speaker most surely talks alone, in time order."""
    pieces = earlier[: len(earlier) // PIECE_FRAMES * PIECE_FRAMES].reshape(-1, PIECE_FRAMES, earlier.shape[1]).mean(1)
    alone = 2 * pieces - pieces.sum(1, keepdims=True)
    best = np.argsort(-alone, axis=0, kind="stable")[:pieces_each]
    chosen = np.unique(best[np.take_along_axis(alone, best, 0) > 0.5])
    return (chosen[:, None] * PIECE_FRAMES + np.arange(PIECE_FRAMES)).ravel()


def _matching_order(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(before.T @ now, maximize=True)[1]
