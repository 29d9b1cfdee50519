"""Cut local speakers' speech into the chunks that are embedded and clustered.

A segment is a stretch in which one local speaker talks. A chunk is a part of a segment, and gets one embedding.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crossdiar.core.activity import bridge, ranges, runs
from crossdiar.pipeline.segmentation import Segmentation, talking_alone

CHUNK_SECONDS = 1.5
LONGEST_PAUSE_SECONDS = 0.2  # within a segment
LEAST_ALONE_SECONDS = 0.4  # a segment with less speech to itself is embedded with its overlap


class Chunks(NamedTuple):
    """Each field is (chunks,), in time order."""

    window: np.ndarray
    speaker: np.ndarray  # local to the window
    start: np.ndarray  # in the segmenter's frames, as is the end
    end: np.ndarray
    alone: np.ndarray  # seconds of it in which nobody else talks
    clean: np.ndarray  # the share of its embedding's input that is such speech, and is not a repeat


def join_chunks(parts: Sequence[Chunks], windows_in_each: Sequence[int]) -> Chunks:
    earlier = np.cumsum([0, *windows_in_each])
    moved = [part._replace(window=part.window + first) for part, first in zip(parts, earlier, strict=False)]
    return Chunks(*map(np.concatenate, zip(*moved, strict=True)))


def cut_chunks(segmentation: Segmentation, feature_rate: float) -> tuple[Chunks, np.ndarray]:
    """The chunks in each window's kept part, and the time in seconds of each frame to embed, (chunks, frames).

    A chunk is embedded from the nearest speech of its own segment, repeated if there is too little. Other segments
    are left out, since a segmenter that misses a change of speaker mostly does so at a pause.
    """
    starts, kept, frames, rate = segmentation.windows
    talking = segmentation.talking()
    speakers, pause = talking.shape[2], round(LONGEST_PAUSE_SECONDS * rate)
    stride = frames + pause + 1

    def end_to_end(flags: np.ndarray) -> np.ndarray:
        """Every local speaker's frames in one row, with gaps that no segment crosses."""
        return np.pad(flags.transpose(0, 2, 1), ((0, 0), (0, 0), (0, stride - frames))).ravel()

    alone = end_to_end(talking_alone(talking))
    alone_before = np.append(0, alone.cumsum())
    segments = bridge(runs(end_to_end(talking)), pause)
    window, speaker = np.divmod(segments[:, 0] // stride, speakers)
    to_recording = starts[window] - segments[:, 0] // stride * stride
    inside = np.clip(segments, *(kept[window] - to_recording[:, None]).T[:, :, None])
    segment, first, last = _split_evenly(inside, CHUNK_SECONDS * rate)
    order = np.argsort(first + last + 2 * to_recording[segment], kind="stable")
    segment, first, last = segment[order], first[order], last[order]

    # Frames are counted among those of speech alone or, for a segment that has too few, among all.
    alone_frames = np.diff(alone_before[segments[segment]])[:, 0]
    is_clean = (alone_frames >= LEAST_ALONE_SECONDS * rate)[:, None]
    marks = np.column_stack([segments[segment], (first + last) // 2])
    low, high, middle = np.where(is_clean, alone_before[marks], marks).T
    count = np.minimum(high - low, wanted := round(CHUNK_SECONDS * rate))
    steps = (np.arange(round(CHUNK_SECONDS * feature_rate)) + 0.5) * rate / feature_rate
    whole, fraction = np.divmod((middle - count // 2).clip(low, high - count)[:, None] + steps % count[:, None], 1)
    places = np.where(is_clean, np.append(np.flatnonzero(alone), 0).take(whole.astype(int), mode="clip"), whole)

    shift = to_recording[segment]
    chunks = Chunks(
        window[segment],
        speaker[segment],
        first + shift,
        last + shift,
        (alone_before[last] - alone_before[first]) / rate,
        np.minimum(alone_frames / wanted, 1),
    )
    return chunks, (places + fraction + shift[:, None]) / rate


def _split_evenly(spans: np.ndarray, usual: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(spans, 2) -> for each part its span, its start and its end. An empty span has no part."""
    lengths = spans[:, 1] - spans[:, 0]
    counts = np.rint(lengths / usual).clip(min=1).astype(int) * (lengths > 0)
    number, span = ranges(np.zeros_like(counts), counts)
    first, last = (spans[span, 0] + lengths[span] * part // counts[span] for part in (number, number + 1))
    return span, first, last
