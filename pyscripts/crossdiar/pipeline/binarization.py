"""From posteriors to turns."""

from collections.abc import Sequence

import numpy as np

from crossdiar.config import DecodingConfig
from crossdiar.core.activity import bridge, runs
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.pipeline.fsa import best_activity
from crossdiar.pipeline.result import Diarization, turns_of


def decode(
    posteriors: np.ndarray,
    seconds: float,
    config: DecodingConfig,
    max_speakers: int | None = None,
    names: Sequence[str] = (),
) -> Diarization:
    """Decide who is active, bridge short pauses, and drop short turns.

    Unless the columns have `names`, speakers are numbered as they first talk.
    """
    longest_gap = int(config.bridge_seconds * OUTPUTS_PER_SECOND + 1e-6)
    least_speech = int(np.ceil(config.min_speech_seconds * OUTPUTS_PER_SECOND - 1e-6))
    if config.decoder == "k2":
        active = best_activity(posteriors, least_speech, longest_gap + 1, config.switch_cost, config.threshold)
    else:
        active = _median_filter(posteriors > config.threshold, config.median_frames)
    if max_speakers and active.shape[1] > max_speakers:
        active = _keep_most_talkative(active, posteriors, max_speakers)

    bridged = (bridge(runs(own), longest_gap) for own in active.T)
    stretches = [own[own[:, 1] - own[:, 0] >= least_speech] for own in bridged]
    heard = [column for column, own in enumerate(stretches) if turns_of({"": own[:1]}, seconds)]
    if names:
        columns = {names[column]: column for column in heard}
    else:
        heard.sort(key=lambda column: stretches[column].tolist())
        columns = {f"speaker{number}": column for number, column in enumerate(heard, 1)}
    turns = turns_of({name: stretches[column] for name, column in columns.items()}, seconds)
    return Diarization(turns, list(columns), posteriors[:, list(columns.values())], seconds)


def _median_filter(active: np.ndarray, frames: int) -> np.ndarray:
    """A majority vote, with silence beyond the ends."""
    reach = frames // 2
    totals = np.cumsum(np.pad(active, ((reach + 1, reach), (0, 0))), axis=0, dtype=np.int32)
    return totals[2 * reach + 1 :] - totals[: len(active)] > reach


def _keep_most_talkative(active: np.ndarray, posteriors: np.ndarray, count: int) -> np.ndarray:
    """Speech of the others goes to the likeliest speaker who is kept."""
    kept = np.argsort(-active.sum(axis=0), kind="stable")[:count]
    fewer = np.zeros_like(active)
    fewer[:, kept] = active[:, kept]
    orphans = np.flatnonzero(active.any(axis=1) & ~fewer.any(axis=1))
    fewer[orphans, kept[posteriors[orphans][:, kept].argmax(axis=1)]] = True
    return fewer
