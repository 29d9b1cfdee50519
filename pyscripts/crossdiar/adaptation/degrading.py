"""The target's audio as it is trained on: with the noise of other pauses added, and at times in one more room."""

from collections.abc import Sequence

import numpy as np

from crossdiar.adaptation.teacher import Labels
from crossdiar.config.target_audio import DegradingConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models.eend import OUTPUTS_PER_SECOND
from crossdiar.models.subsampling import SUBSAMPLING
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.rendering import DryAudio, context, loop_clip, over_noise
from crossdiar.training.corpora import Chunk


class DegradedAudio:
    """A training corpus. `banks` has the `audio`, a clip for each of the labels' files, and `noise` and `rirs`."""

    has_labels = True

    def __init__(
        self, labels: Labels, banks: dict[str, Bank], fbank: Fbank, config: DegradingConfig, seed: int
    ) -> None:
        self.banks, self.config, self.seed, self._fbank = banks, config, seed, fbank
        self.path, self.rate = banks["audio"].path, banks["audio"].sample_rate
        self.fbank_frames = banks["audio"].clips["length"].astype(np.int64) // fbank.shift
        self._labels = list(labels.values())

    def labels(self, chunk: Chunk, frame_rate: float = OUTPUTS_PER_SECOND) -> tuple[np.ndarray, np.ndarray]:
        """A frame takes the label at its middle. Past the labels' end, none counts."""
        values, own_rate = self._labels[chunk.recording]
        seconds = chunk.start / OUTPUTS_PER_SECOND + (np.arange(chunk.frames_at(frame_rate)) + 0.5) / frame_rate
        labelled = (rows := (seconds * own_rate).astype(int)) < len(values)
        talking = np.zeros((len(rows), values.shape[1]), values.dtype)
        talking[labelled] = values[rows[labelled]]
        return talking, labelled

    def inputs(self, chunks: Sequence[Chunk], frames: int) -> DryAudio:
        per_frame = self.rate // OUTPUTS_PER_SECOND
        stretches = [(chunk.recording, chunk.start * per_frame - self._fbank.margin) for chunk in chunks]
        return self.gather(stretches, self._fbank.samples_needed(frames * SUBSAMPLING))

    def gather(self, stretches: Sequence[tuple[int, int]], samples: int) -> DryAudio:
        """From each (clip, first sample). What is done to a stretch follows from those two and the seed."""
        audio, noises, (before, after) = self.banks["audio"], self.banks["noise"], context(self.rate)
        tracks = np.zeros((len(stretches), 2, before + samples + after), np.int16)
        gains, rooms = np.zeros((len(stretches), 2), np.float32), {}
        for row, (clip, first) in enumerate(stretches):
            rng = np.random.default_rng([self.seed, clip, abs(first)])
            audio.read_clip(tracks[row, 0], clip, first - before)
            power = audio.clips["power"][clip]
            gains[row, 0], noise = 1, int(rng.integers(len(noises.clips)))
            if rng.random() < self.config.noise:
                loop_clip(noises, noise, int(rng.integers(noises.clips["length"][noise])), tracks[row, 1])
                gains[row, 1] = np.sqrt(
                    power / noises.clips["power"][noise] / 10 ** (rng.uniform(*self.config.snr) / 10)
                )
            if rng.random() < self.config.reverb:
                rooms[row] = int(rng.integers(len(self.banks["rirs"].clips)))
        return over_noise(tracks, gains, rooms, self.banks, self.rate)
