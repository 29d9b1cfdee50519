"""Tell the murmur of a crowd from speech. Segmenters take it for one or two people who never stop."""

import numpy as np

from crossdiar.compute import as_numpy
from crossdiar.data.fbank import NATS_PER_DB, Fbank
from crossdiar.pipeline.segmentation import Segmentation
from crossdiar.pipeline.windows import Block

SHORTEST_SECONDS = 13  # more than one window
MOST_PAUSE = 0.1  # of the frames
MOST_RANGE_DB = 12  # talk, even with much overlap, ranges over 17 dB or more, unless the noise is as loud
# The share of the frames that may have one speaker beyond doubt. Talk in a loud crowd has the crowd's range, so the
# more the level moves, the fewer such frames it takes to keep a block.
MOST_CLEAR, AT_RANGE_DB = (0.5, 0.15), (8, 11)
LOWEST_HZ, HIGHEST_HZ, BANDS, STEP_SECONDS = 150, 2000, 3, 0.1


def without_babble(segmentation: Segmentation, block: Block, fbank: Fbank) -> Segmentation:
    """Silence a block that has no pause, seldom one clear speaker, and a level that hardly moves.

    A single window is too little to go by, as talk in heavy noise has such moments too.
    """
    activity, counts = segmentation.activity, segmentation.activity.sum(2)
    clear = (2 * activity.max(2) - counts > 0.8).mean()
    if (
        len(block.signal) < SHORTEST_SECONDS * block.rate
        or (counts < 0.5).mean() > MOST_PAUSE
        or clear > max(MOST_CLEAR)
    ):
        return segmentation
    level_range = _level_range_db(as_numpy(block.features(fbank)), fbank)
    if level_range > MOST_RANGE_DB or clear > np.interp(level_range, AT_RANGE_DB, MOST_CLEAR):
        return segmentation
    return segmentation._replace(activity=np.zeros_like(activity))


def _level_range_db(features: np.ndarray, fbank: Fbank) -> float:
    """(frames, bins) -> how far the level moves, in the band of speech in which it moves most."""
    step = round(STEP_SECONDS * fbank.frame_rate)
    hertz = fbank.mel_weights.argmax(0) * fbank.config.sample_rate / fbank.fft_size
    energies = np.exp(features[: len(features) // step * step, (hertz > LOWEST_HZ) & (hertz < HIGHEST_HZ)])
    bands = np.array_split(energies.reshape(-1, step, energies.shape[1]).mean(1), BANDS, axis=1)
    return max(float(np.ptp(np.percentile(np.log(band.sum(1)), [20, 95]))) for band in bands) / NATS_PER_DB
