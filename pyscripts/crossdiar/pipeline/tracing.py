"""Segmentation by an EEND that has no embedding beside it, as in the paper. Its outputs are the speakers."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from crossdiar.models.eend import Eend, has_sound
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.pipeline.segmentation import EendSegmenter, Segmentation
from crossdiar.pipeline.windows import Windows

BUFFER_SHARE = 0.2  # of a window


def trace_speakers(segmenter: EendSegmenter, signal: Iterable[np.ndarray], window_seconds: float) -> Segmentation:
    """Samples, or stored Fbank -> one window over the whole recording."""
    fbank, parts = segmenter.fbank, iter(signal)
    assert fbank
    if (first := next(parts, np.zeros(0, np.float32))).ndim == 2:
        features = torch.from_numpy(first).to(fbank.window.device)
    else:
        features = torch.cat([fbank.of_recording(first[:0]), *fbank.of_blocks(chain([first], parts))])
    activity = posteriors(segmenter.network, features, window_seconds)
    return Segmentation(Windows.whole(len(activity), segmenter.frame_rate), activity[None])


@torch.inference_mode()
def posteriors(network: Eend, features: Tensor, window_seconds: float) -> np.ndarray:
    """(Fbank frames, bins) -> (frames, speakers). A recording longer than a window is cut into equal ones.

    The model orders its speakers anew in each. So a window is preceded by the clearest seconds of each speaker so far,
    and its outputs are put in the order that agrees with those: a speaker keeps their label over any silence.
    """
    frames, speakers = -(-len(features) // SUBSAMPLING), network.config.num_speakers
    result = np.zeros((frames, speakers), np.float32)
    windows = -(-frames // round(window_seconds * network.frame_rate))
    seconds_each = max(round(BUFFER_SHARE * window_seconds / speakers), 1)
    for window in range(windows):
        start, end = window * frames // windows, (window + 1) * frames // windows
        remembered = clearest_frames(result[:start], seconds_each, network.frame_rate)
        rows = torch.from_numpy((remembered[:, None] * SUBSAMPLING + np.arange(SUBSAMPLING)).ravel())
        inputs = torch.cat([features[rows], features[start * SUBSAMPLING : end * SUBSAMPLING]])
        outputs = network(inputs[None].to(network.device))[0].sigmoid().cpu().numpy()
        if len(remembered):
            from scipy.optimize import linear_sum_assignment  # slow to load, and only long recordings need it

            agreement = result[remembered].T @ outputs[: len(remembered)]
            outputs = outputs[:, linear_sum_assignment(agreement, maximize=True)[1]]
        result[start:end] = outputs[len(remembered) :]
    if frames:
        result *= has_sound(features[None]).cpu().numpy().T
    return result


def clearest_frames(earlier: np.ndarray, seconds_each: int, frame_rate: int) -> np.ndarray:
    """The frames of the seconds in which each speaker most surely talks alone, in time order."""
    seconds = earlier[: len(earlier) // frame_rate * frame_rate].reshape(-1, frame_rate, earlier.shape[1]).mean(1)
    alone = 2 * seconds - seconds.sum(1, keepdims=True)
    best = np.argsort(-alone, axis=0, kind="stable")[:seconds_each]
    chosen = np.unique(best[np.take_along_axis(alone, best, 0) > 0.5])
    return (chosen[:, None] * frame_rate + np.arange(frame_rate)).ravel()
