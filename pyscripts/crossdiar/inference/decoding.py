"""From posteriors to turns."""

import numpy as np

from crossdiar.config import DecodingConfig
from crossdiar.data.activity import bridge, runs
from crossdiar.data.rttm import Turn
from crossdiar.models.eend import OUTPUTS_PER_SECOND


def decode(
    posteriors: np.ndarray, seconds: float, config: DecodingConfig, max_speakers: int | None = None
) -> list[Turn]:
    """Threshold, median filter, then bridge short pauses. Speakers are numbered as they first talk."""
    active = _median_filter(posteriors > config.threshold, config.median_frames)
    if max_speakers and active.shape[1] > max_speakers:
        active = _keep_most_talkative(active, posteriors, max_speakers)
    longest_gap = config.bridge_seconds * OUTPUTS_PER_SECOND + 1e-6
    spans = [(bridge(runs(own), longest_gap) / OUTPUTS_PER_SECOND).clip(max=seconds).tolist() for own in active.T]
    spans = [[(start, end) for start, end in own if end - start >= 0.001] for own in spans]
    numbered = enumerate(sorted(filter(None, spans)), 1)
    return sorted(Turn(start, end, f"speaker{number}") for number, own in numbered for start, end in own)


def _median_filter(active: np.ndarray, frames: int) -> np.ndarray:
    """A majority vote, with silence beyond the ends."""
    reach = frames // 2
    totals = np.cumsum(np.pad(active, ((reach + 1, reach), (0, 0))), axis=0)
    return totals[2 * reach + 1 :] - totals[: len(active)] > reach


def _keep_most_talkative(active: np.ndarray, posteriors: np.ndarray, count: int) -> np.ndarray:
    """Speech of the others goes to the likeliest speaker who is kept."""
    kept = np.argsort(-active.sum(axis=0), kind="stable")[:count]
    fewer = active[:, kept]
    orphans = np.flatnonzero(active.any(axis=1) & ~fewer.any(axis=1))
    fewer[orphans, posteriors[orphans][:, kept].argmax(axis=1)] = True
    return fewer
