"""SM and SC: which utterances each speaker says, and when. Times are in samples."""

from abc import ABC, abstractmethod
from collections import defaultdict
from typing import NamedTuple, Protocol

import numpy as np

from crossdiar.config import SimulationConfig
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.turn_taking import TurnTaking

_MEAN_SILENCES = {1: 2, 2: 2, 3: 5, 4: 9}  # seconds, by the number of speakers (Fujita et al. 2019)


class Voice(NamedTuple):
    """One speaker at one speed: their clips in order, and the place among those where each session starts."""

    clips: np.ndarray
    session_starts: np.ndarray


def group_voices(bank: Bank, shortest_seconds: float) -> dict[str, list[Voice]]:
    """Each speaker's voices, in an order that does not depend on how many jobs packed the bank."""
    usable = np.flatnonzero(bank.clips["length"] >= shortest_seconds * bank.sample_rate)
    bounds = np.searchsorted(bank.clips["session"][usable], np.arange(len(bank.sessions) + 1))
    by_voice = defaultdict(list)
    for session, first, last in sorted(zip(bank.sessions, bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
        if last > first:
            by_voice[session.speaker, session.speed].append(usable[first:last])
    voices = defaultdict(list)
    for (speaker, _), sessions in by_voice.items():
        voices[speaker].append(Voice(np.concatenate(sessions), np.cumsum([0, *map(len, sessions)])))
    return dict(voices)


class Arrangement(NamedTuple):
    clips: list[np.ndarray]  # each speaker's, as rows of the bank's table
    starts: np.ndarray  # of all of those; one speaker's follow another's


class Method(Protocol):
    shortest_seconds: float

    def arrange(self, rng: np.random.Generator, bank: Bank, voices: list[Voice]) -> Arrangement:
        """What each voice says, and when."""


class WholeClips(ABC):
    """A method that picks each speaker's clips first, and places them afterwards."""

    def arrange(self, rng: np.random.Generator, bank: Bank, voices: list[Voice]) -> Arrangement:
        clips = [bank.clips[self.choose(rng, voice)] for voice in voices]
        return Arrangement(clips, self.place(rng, [own["length"].astype(np.int64) for own in clips]))

    @abstractmethod
    def choose(self, rng: np.random.Generator, voice: Voice) -> np.ndarray:
        """The clips that one speaker says, in order."""

    @abstractmethod
    def place(self, rng: np.random.Generator, lengths: list[np.ndarray]) -> np.ndarray:
        """When each clip starts, given each speaker's clip lengths."""


def mean_silence(config: SimulationConfig, speakers: int) -> float:
    return config.mean_silence or _MEAN_SILENCES.get(speakers, 4 * speakers - 7)


class SimulatedMixtures(WholeClips):
    """SM: each speaker talks after random silences, independently of the others."""

    def __init__(self, config: SimulationConfig, sample_rate: int) -> None:
        self.config, self.sample_rate = config, sample_rate
        self.shortest_seconds = config.min_utterance_seconds

    def choose(self, rng: np.random.Generator, voice: Voice) -> np.ndarray:
        count = rng.integers(*self.config.utterances, endpoint=True)
        return voice.clips.take(rng.integers(len(voice.clips)) + np.arange(count), mode="wrap")

    def place(self, rng: np.random.Generator, lengths: list[np.ndarray]) -> np.ndarray:
        scale = mean_silence(self.config, len(lengths)) * self.sample_rate
        ends = [np.cumsum(rng.exponential(scale, len(own)).astype(np.int64) + own) for own in lengths]
        return np.concatenate(ends) - np.concatenate(lengths)


class SimulatedConversations(WholeClips):
    """SC: one session of each speaker, interleaved, with pauses and overlaps drawn from real conversations."""

    shortest_seconds = 0.0

    def __init__(self, config: SimulationConfig, sample_rate: int, statistics: TurnTaking) -> None:
        self.fewest = config.utterances[0]
        changes = np.concatenate([statistics.change_pauses, -statistics.overlaps])
        # Labels of whole turns have no pause within a speaker; those between speakers are the nearest thing.
        own = statistics.own_pauses if len(statistics.own_pauses) else np.abs(changes)
        self.own_gaps, self.change_gaps = (np.rint(gaps * sample_rate).astype(np.int64) for gaps in (own, changes))

    def choose(self, rng: np.random.Generator, voice: Voice) -> np.ndarray:
        """A short session, such as a file of one sentence, goes on into the speaker's next ones."""
        session = rng.integers(len(voice.session_starts) - 1)
        first, last = voice.session_starts[session : session + 2]
        count = max(last - first, min(self.fewest, len(voice.clips)))
        return voice.clips.take(first + np.arange(count), mode="wrap")

    def place(self, rng: np.random.Generator, lengths: list[np.ndarray]) -> np.ndarray:
        speakers = rng.permutation(np.repeat(np.arange(len(lengths)), [len(own) for own in lengths]))
        places = speakers.argsort(kind="stable")  # where each clip falls in the conversation
        in_order = np.empty(len(speakers), np.int64)
        in_order[places] = np.concatenate(lengths)
        own_gaps = self.own_gaps[rng.integers(len(self.own_gaps), size=len(speakers))]
        change_gaps = self.change_gaps[rng.integers(len(self.change_gaps), size=len(speakers))]

        starts, own_ends = [], [0] * len(lengths)
        start, floor_end, floor_holder = 0, 0, speakers[0].item()
        steps = zip(speakers.tolist(), in_order.tolist(), own_gaps.tolist(), change_gaps.tolist(), strict=True)
        for speaker, length, own_gap, change_gap in steps:
            start = max(floor_end + (own_gap if speaker == floor_holder else change_gap), own_ends[speaker], start)
            starts.append(start)
            own_ends[speaker] = start + length
            if start + length > floor_end:
                floor_end, floor_holder = start + length, speaker
        return np.array(starts)[places]
