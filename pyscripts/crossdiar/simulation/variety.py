"""What makes a mixture harder than the paper's: voices that sound alike, and pauses long enough to hold music."""

import numpy as np

from crossdiar.simulation.arrangement import Voice
from crossdiar.simulation.bank import Bank

NEIGHBOURS = 25
SPECTRUM_SECONDS = 8
PAUSE_SECONDS = (4, 36)


class SimilarVoices:
    """Voices whose mean spectra are close. They share pitch and microphone, so that neither gives a speaker away."""

    def __init__(self, bank: Bank, speakers: list[list[Voice]]) -> None:
        self.voices = [voice for own in speakers for voice in own]
        self.speakers = np.repeat(np.arange(len(speakers)), [len(own) for own in speakers])
        self.spectra = np.stack([_mean_spectrum(bank, voice) for voice in self.voices])
        self.squares = np.square(self.spectra).sum(1)

    def draw(self, rng: np.random.Generator, count: int) -> tuple[np.ndarray, list[Voice]]:
        """Different speakers, and a voice of each."""
        chosen = [int(rng.integers(len(self.voices)))]
        distances = self.squares - 2 * self.spectra @ self.spectra[chosen[0]]
        while len(chosen) < count:
            distances[self.speakers == self.speakers[chosen[-1]]] = np.inf
            most = min(NEIGHBOURS, np.isfinite(distances).sum())
            chosen.append(int(rng.choice(np.sort(distances.argpartition(most - 1)[:most]))))
        return self.speakers[chosen], [self.voices[number] for number in chosen]


def _mean_spectrum(bank: Bank, voice: Voice) -> np.ndarray:
    """(bins,): the log power less its mean, with the low bins, which show the pitch, counting most."""
    size = bank.sample_rate // 25
    samples = np.zeros(SPECTRUM_SECONDS * bank.sample_rate, np.int16)
    done = 0
    for offset, length, *_ in bank.clips[voice.clips[:100]].tolist():
        bank.read_into(filled := samples[done : done + length], offset)
        done += len(filled)
    power = np.square(np.abs(np.fft.rfft(samples.reshape(-1, size) * np.hanning(size)))).mean(0)
    levels = np.log(power + 1e-6 * power.max())[2:]
    weights = 1 / np.arange(8, len(levels) + 8)
    return ((levels - np.average(levels, weights=weights)) * np.sqrt(weights)).astype(np.float32)


def open_pause(rng: np.random.Generator, turns: np.ndarray, sample_rate: int) -> tuple[int, int]:
    """Delay all the turns from a moment when nobody talks, and return the pause."""
    in_order = np.sort(turns, order="start")
    starts, ends = in_order["start"], in_order["start"] + in_order["length"]
    earlier_ends = np.maximum.accumulate(np.pad(ends[:-1], (1, 0)))
    silent_moments = earlier_ends[starts >= earlier_ends]
    start = int(rng.choice(silent_moments))
    length = round(rng.uniform(*PAUSE_SECONDS) * sample_rate)
    turns["start"][turns["start"] >= start] += length
    return start, start + length
