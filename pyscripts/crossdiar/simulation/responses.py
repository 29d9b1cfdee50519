"""Impulse responses of rooms and devices. Each has its peak at one fixed sample, so that filtering keeps timing."""

import numpy as np

RESPONSE_SECONDS = 1
_PEAK_SECONDS = 0.008


def peak_sample(sample_rate: int) -> int:
    return round(_PEAK_SECONDS * sample_rate)


def align_response(response: np.ndarray, sample_rate: int) -> np.ndarray:
    peak, lead = int(np.abs(response).argmax()), peak_sample(sample_rate)
    return np.pad(response / abs(response[peak]), (lead, 0))[peak:][: RESPONSE_SECONDS * sample_rate]


def band_pass(low: float, high: float, sample_rate: int) -> np.ndarray:
    """A windowed sinc with linear phase."""
    lead = peak_sample(sample_rate)
    times = np.arange(-lead, lead + 1)
    upper, lower = (2 * min(edge / sample_rate, 0.5) for edge in (high, low))
    taps = upper * np.sinc(upper * times) - lower * np.sinc(lower * times)
    return (taps * np.kaiser(len(times), 6)).astype(np.float32)
