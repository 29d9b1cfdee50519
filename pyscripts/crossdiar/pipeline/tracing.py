"""Segmentation by an EEND that has no embedding beside it, as in the paper. Its outputs are the speakers."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import torch

from crossdiar.compute import Array
from crossdiar.models.eend import Eend, has_sound
from crossdiar.models.frames import SUBSAMPLING
from crossdiar.pipeline.segmentation import Segmentation, Segmenter, clearest_frames
from crossdiar.pipeline.torch_stages import TorchEendSegmenter
from crossdiar.pipeline.windows import Windows

BUFFER_SHARE = 0.2  # of a window


def trace_speakers(segmenter: Segmenter, signal: Iterable[np.ndarray], window_seconds: float) -> Segmentation:
    """Samples, or stored Fbank -> one window over the whole recording."""
    fbank, parts = segmenter.fbank, iter(signal)
    assert fbank and isinstance(segmenter, TorchEendSegmenter)
    if (first := next(parts, np.zeros(0, np.float32))).ndim == 2:
        features = fbank.to_device(first)
    else:
        features = fbank.of_parts(chain([first], parts))
    activity = posteriors(segmenter.network, features, window_seconds)
    return Segmentation(Windows.whole(len(activity), segmenter.frame_rate), activity[None])


@torch.inference_mode()
def posteriors(network: Eend, features: Array, window_seconds: float) -> np.ndarray:
    """(Fbank frames, bins) -> (frames, speakers). A recording longer than a window is cut into equal ones.

    The model orders its speakers anew in each. So a window is preceded by the clearest seconds of each speaker so far,
    and its outputs are put in the order that agrees with those: a speaker keeps their label over any silence.
    """
    features = torch.as_tensor(features)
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
