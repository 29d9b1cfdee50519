"""Draw the plans of a set of mixtures. Mixture i depends on the seed, the set's name and i, and on nothing else."""

import math
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from crossdiar.config import SimulationConfig
from crossdiar.config.diarization import VarietyConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.progress import progress
from crossdiar.simulation.arrangement import Method, SimulatedConversations, SimulatedMixtures, group_voices
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.plans import NONE, TURN, Plans, mixture_dtype, write_plans
from crossdiar.simulation.replay import ReplayedConversations
from crossdiar.simulation.turn_taking import TurnTaking
from crossdiar.simulation.variety import SimilarVoices, open_pause

SPEECH_LEVEL_DB = -26
LONGEST_MIXTURE_HOURS = 6
INTERLUDE_DB, BACKGROUND_DB = (-30, 3), (-40, -10)  # against the speech


def plan_mixtures(
    out: Path,
    name: str,
    count: int,
    config: SimulationConfig,
    banks: Mapping[str, Bank],
    statistics: TurnTaking | None = None,
    hours: float | None = None,
) -> Plans:
    """Plan `count` mixtures, or fewer if they come to `hours`.

    `banks` has `speech`, and may have `noise`, `sounds`, `rirs` and `devices`. SC and replay need `statistics`.
    """
    if config.method in ("sc", "replay") and not statistics:
        raise CrossdiarError(f"{config.method.upper()} needs real turn-taking to imitate: give an RTTM with --turns")
    if config.method == "auto":
        config = config.model_copy(update={"method": "sc" if statistics else "sm"})
    if (config.variety.interlude or config.variety.background) and "sounds" not in banks:
        raise CrossdiarError("interludes and backgrounds are drawn from a bank: give one with --sounds")
    planner = _Planner(config, banks, statistics)
    mixtures = np.zeros(count, mixture_dtype(max(planner.speaker_counts), planner.varied))
    seed = [config.seed, zlib.crc32(name.encode())]

    def turns() -> Iterator[np.ndarray]:
        samples_left = (hours or math.inf) * 3600 * banks["speech"].sample_rate
        for index in progress(range(count), "planning"):
            yield planner.draw(np.random.default_rng([*seed, index]), mixtures[index])
            if (samples_left := samples_left - int(mixtures["length"][index])) <= 0:
                return

    write_plans(out, name, config, banks, planner.speakers, mixtures, turns())
    return Plans(out)


class _Planner:
    def __init__(self, config: SimulationConfig, banks: Mapping[str, Bank], statistics: TurnTaking | None) -> None:
        self.config, self.banks = config, banks
        self.speaker_counts = config.num_speakers or [2]
        self.varied = config.variety != VarietyConfig()
        speech, rate = banks["speech"], banks["speech"].sample_rate
        for bank in banks.values():
            if bank.sample_rate != rate:
                raise CrossdiarError(f"{bank.path}: is at {bank.sample_rate} Hz, but {speech.path} is at {rate} Hz")
        if any(each.band and each.band[0] >= rate / 2 for each in (config.channel, *config.variety.channels)):
            raise CrossdiarError(f"channel.band starts above {rate / 2:g} Hz, and would leave nothing")
        self.method: Method = SimulatedMixtures(config, rate)
        if statistics and config.method == "sc":
            self.method = SimulatedConversations(config, rate, statistics)
        if statistics and config.method == "replay":
            self.method = ReplayedConversations(config, rate, statistics)
        voices = group_voices(speech, self.method.shortest_seconds)
        self.speakers, self.voices = list(voices), list(voices.values())
        if len(voices) < max(self.speaker_counts):
            raise CrossdiarError(
                f"{speech.path}: mixtures need {max(self.speaker_counts)} speakers, but only {len(voices)} have "
                f"an utterance of {self.method.shortest_seconds:g} s or more"
            )
        self.similar_voices = SimilarVoices(speech, self.voices) if config.variety.similar_voices else None

    def draw(self, rng: np.random.Generator, mixture: np.void) -> np.ndarray:
        """Fill in a mixture's row, and return its turns."""
        config, speech = self.config, self.banks["speech"]
        count = self.speaker_counts[rng.integers(len(self.speaker_counts))]
        speakers = rng.choice(len(self.voices), count, replace=False)
        voices = [self.voices[speaker][rng.integers(len(self.voices[speaker]))] for speaker in speakers]
        if self.similar_voices and rng.random() < config.variety.similar_voices:
            speakers, voices = self.similar_voices.draw(rng, count)
        clips, starts = self.method.arrange(rng, speech, voices)
        lengths = [own["length"].astype(np.int64) for own in clips]

        turns = np.empty(len(starts), TURN)
        turns["offset"] = np.concatenate([own["offset"] for own in clips])
        turns["length"], turns["start"] = np.concatenate(lengths), starts
        turns["track"] = np.repeat(np.arange(count), [len(own) for own in clips])
        length = (starts + turns["length"]).max()
        if length > LONGEST_MIXTURE_HOURS * 3600 * speech.sample_rate:
            raise CrossdiarError(
                f"{speech.path}: a mixture would pass {LONGEST_MIXTURE_HOURS} hours; split its sessions"
            )

        energies = np.array([own["power"] @ size for own, size in zip(clips, lengths, strict=True)]) + 1e-12
        gains = np.ones(count)
        if config.level_spread_db is not None:
            levels_db = SPEECH_LEVEL_DB + config.level_spread_db * rng.uniform(-1, 1, count)
            gains = 10 ** (levels_db / 20) / np.sqrt(energies / [size.sum() for size in lengths])

        mixture["turns"], mixture["length"] = len(turns), length
        mixture["speaker"] = mixture["room"] = mixture["noise"] = NONE
        mixture["speaker"][:count], mixture["gain"][:count] = speakers, gains
        for track in np.flatnonzero(rng.random(count) < config.reverb_probability):
            mixture["room"][track] = self._any_clip(rng, "rirs")
        mixture["device"] = self._any_clip(rng, "devices")
        if config.snrs and "noise" in self.banks:
            self._add_noise(rng, mixture, speech_power=energies @ gains**2 / length)
        if self.varied:
            self._vary(rng, mixture, turns, speech_power=energies @ gains**2 / turns["length"].sum())
        return turns

    def _vary(self, rng: np.random.Generator, mixture: np.void, turns: np.ndarray, speech_power: float) -> None:
        variety = self.config.variety
        if rng.random() < variety.same_room:
            mixture["room"][mixture["speaker"] != NONE] = mixture["room"][0]
        mixture["channel"] = rng.integers(len(variety.channels)) if variety.channels else NONE
        mixture["sound"] = NONE
        if (kind := rng.random()) < variety.interlude:
            mixture["sound_span"] = open_pause(rng, turns, self.banks["speech"].sample_rate)
            mixture["length"] += np.diff(mixture["sound_span"])[0]
            level_db = rng.uniform(*INTERLUDE_DB)
        elif kind < variety.interlude + variety.background:
            mixture["sound_span"], level_db = (0, mixture["length"]), rng.uniform(*BACKGROUND_DB)
        else:
            return
        mixture["sound"] = self._any_clip(rng, "sounds")
        sound = self.banks["sounds"].clips[mixture["sound"]]
        mixture["sound_start"] = rng.integers(sound["length"])
        mixture["sound_gain"] = np.sqrt(speech_power / sound["power"] * 10 ** (level_db / 10))

    def _add_noise(self, rng: np.random.Generator, mixture: np.void, speech_power: float) -> None:
        """As in the original recipes, the SNR sets the noise against the whole mixture, its silences included."""
        mixture["noise"] = self._any_clip(rng, "noise")
        noise = self.banks["noise"].clips[mixture["noise"]]
        snr = self.config.snrs[rng.integers(len(self.config.snrs))]
        mixture["noise_start"] = rng.integers(noise["length"])
        mixture["noise_gain"] = np.sqrt(speech_power / noise["power"] / 10 ** (snr / 10))

    def _any_clip(self, rng: np.random.Generator, kind: str) -> int:
        return int(rng.integers(len(self.banks[kind].clips))) if kind in self.banks else NONE
