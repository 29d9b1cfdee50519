"""Diarize audio as it arrives."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from crossdiar.clustering.labels import SpeakerCount
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.turns import Turn
from crossdiar.data.downmix import Downmix
from crossdiar.data.live import RawSamples
from crossdiar.data.samples import as_float
from crossdiar.pipeline.diarizer import Diarizer
from crossdiar.pipeline.domains import OPENING_SECONDS
from crossdiar.pipeline.moving_window import MovingWindow
from crossdiar.pipeline.stream_names import StreamNames

if TYPE_CHECKING:
    from crossdiar.speakers.enrolment import Enrolment

LATENCIES, SAMPLE_RATES = (0.5, 10), (1000, 768_000)
DOMAIN_SECONDS = (15, OPENING_SECONDS)  # when the domain is judged: a first guess, and then as for a whole recording


class StreamingDiarizer:
    """One stream. `push` its samples as they come, and `flush` at its end. A turn that is returned is final.

    A decision uses at most `latency` seconds of later audio, and a long turn is returned in parts that touch.
    """

    def __init__(
        self,
        diarizer: Diarizer,
        sample_rate: int,
        latency: float = 2,
        *,
        num_speakers: int | None = None,
        max_speakers: int | None = None,
        speakers: Enrolment | None = None,
    ) -> None:
        check_settings(latency, sample_rate)
        self._diarizer, self._sample_rate, self._latency = diarizer, sample_rate, latency
        self._count = diarizer.speaker_count(num_speakers, None, max_speakers)
        self.domain: str | None = None  # of a model that has domains, the one in use
        self._window = self._new_window()
        self._people = {
            stages: speakers.people(stages) for stages in (diarizer.stages, *diarizer.domains.values()) if speakers
        }
        self._names = StreamNames((self._count or SpeakerCount()).most)
        self._raw, self._downmix = RawSamples(), Downmix()
        self._waiting, self._ended = list[np.ndarray](), False  # samples that do not yet fill a step
        self._frames_waiting = 0
        # While the domain is still to be judged, each step's samples and the turns so far are kept.
        self._judgements = list(DOMAIN_SECONDS) if diarizer.domains else []
        self._opening, self._opening_turns = list[np.ndarray](), list[Turn]()

    def push(self, samples: np.ndarray | bytes) -> list[Turn]:
        """Floats or signed integers, (frames,) or (frames, channels); or bytes of 16-bit little-endian mono."""
        self._waiting.append(block := self._checked(samples))
        self._frames_waiting += len(block)
        return [turn for step in self._whole_steps() for turn in self._step(step)]

    def flush(self) -> list[Turn]:
        """End the stream, and return the turns of its last seconds."""
        if self._ended:
            return []
        self._ended = True
        return self._step(np.concatenate(self._waiting), is_last=True) if self._waiting else []

    def _checked(self, samples: np.ndarray | bytes) -> np.ndarray:
        """A copy, since a recorder may fill its buffer again: (frames, channels)."""
        if self._ended:
            raise CrossdiarError("the stream has been flushed; make a new StreamingDiarizer for more audio")
        is_bytes = isinstance(samples, bytes | bytearray | memoryview)
        block = self._raw(bytes(samples)) if is_bytes else np.asarray(samples)
        if block.ndim not in (1, 2) or block.dtype.kind not in "fi" or block.dtype == np.int64:
            raise CrossdiarError(f"expected float, int16 or int32 samples, not {block.dtype} of shape {block.shape}")
        block = as_float(block if block.ndim == 2 else block[:, None]).copy()
        channels = self._waiting[0].shape[1] if self._waiting else np.clip(block.shape[1], 1, 64)
        if block.shape[1] != channels:
            raise CrossdiarError(f"expected (frames, channels), with the same channels throughout, not {block.shape}")
        if not np.isfinite(block).all():
            raise CrossdiarError("the block has samples that are NaN or infinite")
        return block

    def _whole_steps(self) -> Iterator[np.ndarray]:
        while self._frames_waiting >= (wanted := self._window.wanted):
            held = np.concatenate(self._waiting) if len(self._waiting) > 1 else self._waiting[0]
            self._waiting, self._frames_waiting = [held[wanted:]], len(held) - wanted
            yield held[:wanted]

    def _step(self, frames: np.ndarray, is_last: bool = False) -> list[Turn]:
        samples = self._downmix(frames, self._sample_rate)
        labelled, window = self._window.step(samples, is_last), self._window
        turns = self._names(labelled, window.tracker, self._people.get(window.stages))
        if self._judgements and not is_last:
            self._opening.append(samples)
            self._opening_turns += turns
            if sum(map(len, self._opening)) >= self._judgements[0] * self._sample_rate:
                self._judge_domain()
        return turns

    def _judge_domain(self) -> None:
        """Another domain has other embeddings. So it goes over the opening itself, and takes over the names."""
        domain, _ = self._diarizer.domain_of(iter(self._opening), self._sample_rate)
        if domain != self.domain:
            self.domain = domain
            self._window = self._new_window()
            again = [turn for samples in self._opening for turn in self._window.step(samples)]
            self._names.hand_over(self._opening_turns, again)
        self._judgements.pop(0)
        if not self._judgements:
            self._opening, self._opening_turns = [], []

    def _new_window(self) -> MovingWindow:
        return MovingWindow(self._diarizer.stages_for(self.domain), self._sample_rate, self._latency, self._count)


def check_settings(latency: float, sample_rate: int | None) -> None:
    if not LATENCIES[0] <= latency <= LATENCIES[1]:
        raise CrossdiarError(f"the latency is from {LATENCIES[0]} to {LATENCIES[1]} seconds, and not {latency:g}")
    if sample_rate is not None and not SAMPLE_RATES[0] <= sample_rate <= SAMPLE_RATES[1]:
        raise CrossdiarError(
            f"the sample rate is from {SAMPLE_RATES[0]} to {SAMPLE_RATES[1]} Hz, and not {sample_rate}"
        )
