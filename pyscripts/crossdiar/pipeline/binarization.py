"""Stage 6, binarization: from activity to turns."""

import math
from collections.abc import Sequence

import numpy as np

from crossdiar.config import DecodingConfig
from crossdiar.core.activity import Activity, runs
from crossdiar.core.result import POSTERIOR_RATE, Diarization, turns_of
from crossdiar.pipeline.fsa import best_activity


def binarize(
    activity: Activity,
    seconds: float,
    config: DecodingConfig,
    max_speakers: int | None = None,
    names: Sequence[str] = (),
) -> Diarization:
    """Decide who talks, bridge the short pauses in which nobody else does, and drop short turns.

    Unless the columns have `names`, speakers are numbered as they first talk.
    """
    values, rate = activity
    longest_gap = int(config.bridge_seconds * rate + 1e-6)
    least_speech = math.ceil(config.min_speech_seconds * rate - 1e-6)
    active = values > config.threshold
    if config.overlap_threshold:
        active |= (values > config.overlap_threshold) & active.any(1, keepdims=True)
    if config.decoder == "k2":  # it decodes each speaker alone, and would fill a pause in which another talks
        anothers = ~active & active.any(1, keepdims=True)
        active = best_activity(values, least_speech, longest_gap + 1, config.switch_cost, config.threshold) & ~anothers
    else:
        active = _median_filtered(active, config.median_frames | 1)
    if max_speakers and active.shape[1] > max_speakers:
        active = _keep_most_talkative(active, values, max_speakers)

    stretches = _bridged([runs(own) for own in active.T], longest_gap)
    # A turn that is dropped no longer stands in the way of a bridge.
    stretches = _bridged([own[own[:, 1] - own[:, 0] >= least_speech] for own in stretches], longest_gap)
    spans = [(own / rate).clip(max=seconds) for own in stretches]
    speaking = [column for column, own in enumerate(spans) if turns_of({"": own[:1]})]
    if names:
        columns = {names[column]: column for column in speaking}
    else:
        speaking.sort(key=lambda column: spans[column].tolist())
        columns = {f"speaker{number}": column for number, column in enumerate(speaking, 1)}
    turns = turns_of({name: spans[column] for name, column in columns.items()})
    posteriors = activity.at_rate(POSTERIOR_RATE, seconds).values[:, list(columns.values())]
    return Diarization(turns, list(columns), posteriors, seconds)


def _median_filtered(active: np.ndarray, size: int) -> np.ndarray:
    """(frames, speakers) -> whether each talks in most of the `size` frames around each frame."""
    counts = np.pad(active, ((size // 2 + 1, size // 2), (0, 0))).cumsum(0, np.int32)
    return counts[size:] - counts[:-size] > size // 2


def _bridged(stretches: Sequence[np.ndarray], longest_gap: int) -> list[np.ndarray]:
    """Each speaker's stretches of frames, (stretches, 2), joined across the short pauses in which nobody talks."""
    starts, ends = np.sort(np.concatenate([np.zeros((0, 2), int), *stretches]), axis=0).T
    joined = []
    for own in stretches:
        pause_starts, pause_ends = own[:-1, 1], own[1:, 0]
        others = np.searchsorted(starts, pause_ends) - np.searchsorted(ends, pause_starts, "right")
        bridged = np.flatnonzero((pause_ends - pause_starts <= longest_gap) & (others == 0))
        kept_starts, kept_ends = np.delete(own[:, 0], bridged + 1), np.delete(own[:, 1], bridged)
        joined.append(np.stack([kept_starts, kept_ends], axis=1))
    return joined


def _keep_most_talkative(active: np.ndarray, posteriors: np.ndarray, count: int) -> np.ndarray:
    """Speech of the others goes to the likeliest speaker who is kept."""
    kept = np.argsort(-active.sum(axis=0), kind="stable")[:count]
    fewer = np.zeros_like(active)
    fewer[:, kept] = active[:, kept]
    orphans = np.flatnonzero(active.any(axis=1) & ~fewer.any(axis=1))
    fewer[orphans, kept[posteriors[orphans][:, kept].argmax(axis=1)]] = True
    return fewer
