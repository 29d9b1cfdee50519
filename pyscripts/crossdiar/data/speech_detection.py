"""Find speech by its energy, in recordings of one speaker with little noise."""

import numpy as np

from crossdiar.core.activity import bridge, runs

FRAMES_PER_SECOND = 100
SHORTEST_PAUSE = 25  # frames, as are the next two
SHORTEST_SPEECH = 15
MARGIN = 3
WIDEST_RANGE_DB = 50  # digital silence would otherwise pull the threshold below any real background
NARROWEST_RANGE_DB = 8  # a steady sound is not speech
QUIETEST_SPEECH_DB = -70
DIGITAL_SILENCE_DB = -120
_BLOCK_FRAMES = 1 << 13


def detect_speech(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Start and end of each stretch of speech, in samples."""
    hop = sample_rate // FRAMES_PER_SECOND
    frames = samples[: len(samples) // hop * hop].reshape(-1, hop)
    if len(frames) < SHORTEST_SPEECH:
        return np.zeros((0, 2), np.int64)
    # The variance within 10 ms leaves out DC offset and rumble.
    power = np.concatenate([frames[at : at + _BLOCK_FRAMES].var(axis=1) for at in range(0, len(frames), _BLOCK_FRAMES)])
    level = 10 * np.log10(np.convolve(power, np.full(3, 1 / 3), "same") + 10 ** (DIGITAL_SILENCE_DB / 10))
    loud = np.percentile(level, 99)
    quiet = max(_background(level, loud), loud - WIDEST_RANGE_DB)
    if loud - quiet < NARROWEST_RANGE_DB or loud < QUIETEST_SPEECH_DB:
        return np.zeros((0, 2), np.int64)

    # A stretch reaches as far as the low threshold, but counts only if it passes the high one somewhere.
    stretches = runs(level > quiet + 0.3 * (loud - quiet))
    passes = np.concatenate([[0], np.cumsum(level > quiet + 0.6 * (loud - quiet))])
    at_start, at_end = passes[stretches].T
    stretches = bridge(stretches[at_end > at_start], SHORTEST_PAUSE)
    stretches = stretches[stretches[:, 1] - stretches[:, 0] >= SHORTEST_SPEECH]
    return (stretches + np.array([-MARGIN, MARGIN])).clip(0, len(frames)) * hop


def _background(level: np.ndarray, loud: float) -> float:
    """The level of the pauses. Zeros that pad the ends say nothing of it, and count only where there are no pauses."""
    sounding = np.flatnonzero(level > DIGITAL_SILENCE_DB + 1)
    inside = level[sounding[0] : sounding[-1] + 1] if len(sounding) else [loud]
    inner = np.percentile(inside, 5)
    return float(inner if loud - inner >= NARROWEST_RANGE_DB else np.percentile(level, 5))
