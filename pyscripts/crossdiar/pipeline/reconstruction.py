"""Stage 5, reconstruction: from the windows' local speakers and the chunks' labels to the speakers of the recording."""

import numpy as np

from crossdiar.core.activity import Activity
from crossdiar.pipeline.chunks import Chunks
from crossdiar.pipeline.segmentation import Segmentation

NEARBY_SECONDS = 1  # a chunk this near to a frame offers its speaker, should the window's own be too few


def reconstruct(segmentation: Segmentation, chunks: Chunks, labels: np.ndarray) -> Activity:
    """(windows, frames, local speakers) -> (frames, speakers).

    A segmenter is far surer of how many talk than of who they are. So the count is the mean of all the windows over a
    frame, and it is dealt out to the speakers in the order of their activity in the window that keeps the frame.
    """
    count, rate = segmentation.speaker_count(), segmentation.windows.frame_rate
    activity = np.zeros((len(count), labels.max(initial=-1) + 1), np.float32)
    if len(labels):
        frames = np.arange(len(count))
        speakers, scores = _candidates(segmentation, chunks, labels)
        for rank in range(min(segmentation.activity.shape[2], activity.shape[1])):
            speaker, found = speakers[frames, scores.argmax(1)], scores.max(1) > 0
            activity[frames[found], speaker[found]] = (count[found] - rank).clip(0, 1)
            scores[speakers == speaker[:, None]] = 0
    return Activity(activity, rate)


def _candidates(segmentation: Segmentation, chunks: Chunks, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Who may talk in each frame, and how likely that is: both (frames, candidates)."""
    starts, kept, _, rate = segmentation.windows
    window = np.repeat(np.arange(len(starts)), kept[:, 1] - kept[:, 0])
    frames, speakers, scores = np.arange(len(window)), [], []
    in_window = frames - starts[window]
    for local in range(segmentation.activity.shape[2]):
        if len(own := np.flatnonzero(chunks.speaker == local)):
            # Windows are put far apart in time, so that a frame's nearest chunk is one of its own window if it has any.
            first, last = (edge[own] + 2 * len(frames) * chunks.window[own] for edge in (chunks.start, chunks.end))
            nearest = own[np.searchsorted((last[:-1] + first[1:]) / 2, frames + 2 * len(frames) * window, "right")]
            speakers.append(labels[nearest])
            activity = segmentation.activity[window, in_window, local]
            scores.append(activity * (chunks.window[nearest] == window))
    following = np.searchsorted(chunks.start + chunks.end, 2 * frames)
    for step in range(-2, 2):
        nearby = (following + step).clip(0, len(labels) - 1)
        ahead, behind = chunks.start[nearby] - frames, frames - chunks.end[nearby]
        seconds = np.maximum(ahead, behind).clip(min=0) / rate
        speakers.append(labels[nearby])
        scores.append(0.01 * (1 - seconds / NEARBY_SECONDS))
    return np.stack(speakers, axis=1, dtype=np.int16), np.stack(scores, axis=1, dtype=np.float32)
