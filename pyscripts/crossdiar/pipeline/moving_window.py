"""Diarize audio as it arrives: the stages run on a window that moves on in steps."""

import math

import numpy as np
import soxr

from crossdiar.clustering.labels import SpeakerCount
from crossdiar.core.activity import Activity
from crossdiar.core.turns import Turn
from crossdiar.pipeline.binarization import binarize
from crossdiar.pipeline.stages import Stages, count_of
from crossdiar.pipeline.tracking import make_tracker
from crossdiar.pipeline.windows import Block, Windows

LONGEST_STEP_SECONDS = 2
PAST_SECONDS = 3  # that a window has at least, before the part that is being decided


class MovingWindow:
    """One model's stages over a stream. Times are in the segmenter's frames, unless they are called seconds.

    A step decides the frames that could not wait for the next step. Steps fall at fixed times, so the sizes of the
    blocks in which samples come make no difference.
    """

    def __init__(self, stages: Stages, sample_rate: int, latency: float, count: SpeakerCount | None) -> None:
        linking, decoding = stages.config.linking, stages.config.decoding
        self.stages, self.tracker = stages, make_tracker(stages, count_of(count, linking))
        self._sample_rate, self._rate = sample_rate, stages.segmenter.frame_rate
        reach = int(latency * self._rate + 1e-6)
        self._step = min(reach // 2, int(LONGEST_STEP_SECONDS * self._rate))
        self._lookahead = reach - self._step
        seconds = max(linking.window_seconds if linking and stages.extractor else 0, latency + PAST_SECONDS)
        self._frames = round(seconds * self._rate)
        # So much decided activity is enough for binarization to go on as if it saw all of it.
        self._context = math.ceil((decoding.bridge_seconds + decoding.min_speech_seconds) * self._rate)
        self._context += decoding.median_frames
        self._now = self._decided = self._received = 0  # the last step's end; the end of what it decided; in samples
        self._samples, self._past = np.zeros(0, np.float32), np.zeros((0, 0), np.float32)

    @property
    def wanted(self) -> int:
        """How many samples the next step takes."""
        return self._sample_at(self._now + self._step) - self._received

    def step(self, samples: np.ndarray, is_last: bool = False) -> list[Turn]:
        """The `wanted` samples, or fewer if they are the last -> turns whose speakers are labels, such as "0"."""
        self._samples, self._received = np.append(self._samples, samples), self._received + len(samples)
        seconds = self._received / self._sample_rate
        self._now = math.ceil(seconds * self._rate - 1e-6) if is_last else self._now + self._step
        start = max(self._now - self._frames, 0)
        self._samples = self._samples[max(len(self._samples) - self._received + self._sample_at(start), 0) :]
        first, last = self._decided, self._now if is_last else self._now - self._lookahead
        if last <= first:
            return []
        windows = Windows(np.array([start]), np.array([[first, last]]), self._now - start, self._rate)
        signal = soxr.resample(self._samples, self._sample_rate, self.stages.sample_rate)
        activity = self.tracker(Block(signal, self.stages.sample_rate, windows))
        self._decided = last
        return self._binarize(activity, first, last, seconds)

    def _binarize(self, latest: np.ndarray, first: int, last: int, seconds: float) -> list[Turn]:
        """Activity from the frame `first` on, (frames, labels) -> the parts of turns that lie before `last`."""
        known, labels = len(self._past), max(self._past.shape[1], latest.shape[1])
        values = np.concatenate([np.pad(each, ((0, 0), (0, labels - each.shape[1]))) for each in (self._past, latest)])
        self._past = values[: known + last - first][-self._context :]
        if not len(present := np.flatnonzero(values.any(0))):
            return []
        activity, names = Activity(values[:, present], self._rate), list(map(str, present))
        found = binarize(activity, len(values) / self._rate, self.stages.config.decoding, names=names)
        turns = []
        for turn in found:
            start, end = (np.clip(round(time * self._rate) + first - known, first, last) for time in turn[:2])
            turns.append(Turn(float(start / self._rate), float(min(end / self._rate, seconds)), turn.speaker))
        return [turn for turn in turns if turn.end > turn.start]

    def _sample_at(self, frame: int) -> int:
        return int(frame * self._sample_rate / self._rate + 1e-6)
