"""Batches for speaker models: crops of one speaker each, as a function of the seed and the step alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crossdiar.config.verification import SpeakerTrainingConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.fbank import FRAMES_PER_SECOND, NATS_PER_DB, Fbank
from crossdiar.simulation.bank import Bank
from crossdiar.simulation.planning import SPEECH_LEVEL_DB
from crossdiar.simulation.rendering import DryAudio, context, loop_clip, over_noise
from crossdiar.training.batches import stripes

OTHER_SPEAKER_SNR = (8, 20)
_EQUALIZER_WAVES = 12


class Crops(NamedTuple):
    inputs: DryAudio
    labels: Tensor  # each crop's class
    weights: Tensor  # ones, by which the loop counts the crops
    domains: Tensor  # each crop's, or UNKNOWN_DOMAIN
    equalizers: Tensor  # crop, bin: to add to the Fbank
    pitches: Tensor | None  # crop, bin, bin: to multiply it by
    levels: Tensor  # crop: to add once the level has been taken off
    masks: tuple[Tensor, Tensor]  # SpecAugment: 0 for the frames, and for the bins, that it hides


class CropBatches(torch.utils.data.Dataset[list[Crops]]):
    """`classes` and `domains` have an entry for each session of the bank. Sessions of a negative class are left out.

    A class is drawn in proportion to the square root of its length. By its length, a short class would hardly be seen;
    with equal shares, it would be repeated until the model knew it by heart. The audio has the banks' sample rate.
    """

    domain_chance = None

    def __init__(
        self,
        banks: Mapping[str, Bank],
        classes: np.ndarray,
        domains: np.ndarray,
        fbank: Fbank,
        config: SpeakerTrainingConfig,
        rank: int = 0,
        processes: int = 1,
    ) -> None:
        for bank in banks.values():
            if bank.sample_rate != (rate := banks["speech"].sample_rate):
                raise CrossdiarError(f"{bank.path}: is at {bank.sample_rate} Hz, and the speech at {rate} Hz")
        self.banks, self.classes, self.domains, self.config = banks, classes, domains, config
        self.rank, self.processes = rank, processes
        self.speech, self.bins = banks["speech"], fbank.config.num_bins
        self.frames = round(config.chunk_seconds * FRAMES_PER_SECOND)
        self.samples = -(-fbank.samples_needed(self.frames) * self.speech.sample_rate // fbank.config.sample_rate)
        self.pitches = _pitch_shifts(fbank, config.augmentation.pitch) if config.augmentation.pitch else None
        self.noises = [banks[kind] for kind in ("noise", "sounds") if kind in banks]

        clips, sessions = self.speech.clips, len(self.speech.sessions)
        self.offsets, self.lengths = self.speech.session_spans()
        self.powers = np.bincount(clips["session"], clips["power"] * clips["length"], sessions) / self.lengths + 1e-12
        used = self.lengths * (classes >= 0)
        self.cumulative = np.cumsum(used / np.sqrt(np.bincount(classes.clip(min=0), used)[classes] + 1))
        self.steps_per_pass = -(-int(used.sum()) // (self.samples * config.batch_size))

    def __getitem__(self, step: int) -> list[Crops]:
        rng = np.random.default_rng([self.config.seed, step, self.rank])
        return [self.crops(rng, self.draw(rng, len(range(self.rank, self.config.batch_size, self.processes))))]

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The numbers of `count` sessions."""
        return np.searchsorted(self.cumulative, rng.random(count) * self.cumulative[-1], "right")

    def crops(self, rng: np.random.Generator, sessions: np.ndarray) -> Crops:
        count, augment, masks = len(sessions), self.config.augmentation, self.config.spec_augment
        in_time = [stripes(rng, self.frames, self.frames, masks.time_masks, masks.time_frames) for _ in sessions]
        in_bins = [stripes(rng, self.bins, self.bins, masks.frequency_masks, masks.frequency_bins) for _ in sessions]
        return Crops(
            self._audio(rng, sessions),
            torch.from_numpy(self.classes[sessions]),
            torch.ones(count),
            torch.from_numpy(self.domains[sessions]),
            torch.from_numpy(self._equalizers(rng, count) * NATS_PER_DB).float(),
            None if self.pitches is None else self.pitches[rng.choice(len(self.pitches), count).tolist()],
            torch.from_numpy(rng.uniform(-1, 1, count) * augment.level_db * NATS_PER_DB).float(),
            (torch.from_numpy(np.stack(in_time)), torch.from_numpy(np.stack(in_bins))),
        )

    def _audio(self, rng: np.random.Generator, sessions: np.ndarray) -> DryAudio:
        augment, rate, count = self.config.augmentation, self.speech.sample_rate, len(sessions)
        before, after = context(rate)
        tracks = np.zeros((count, 2, before + self.samples + after), np.int16)
        powers = np.column_stack([self.powers[sessions], np.full(count, np.inf)])
        reverberant = np.flatnonzero(rng.random(count) < augment.reverb * ("rirs" in self.banks))
        for row, (session, kind) in enumerate(zip(sessions, rng.random(count), strict=True)):
            self._read(rng, session, tracks[row, 0, 0 if row in reverberant else before :])
            if kind < augment.other_speaker:
                self._read(rng, other := self.draw(rng, 1)[0], tracks[row, 1, before:])
                powers[row, 1] = self.powers[other] * 10 ** (rng.uniform(*OTHER_SPEAKER_SNR) / 10)
            elif kind < augment.other_speaker + augment.noise and self.noises:
                bank = self.noises[rng.integers(len(self.noises))]
                clip = int(rng.integers(len(bank.clips)))
                loop_clip(bank, clip, int(rng.integers(bank.clips["length"][clip])), tracks[row, 1, before:])
                powers[row, 1] = bank.clips["power"][clip] * 10 ** (rng.uniform(*augment.snr) / 10)
        rirs = self.banks.get("rirs")
        rooms: Sequence[int] = rng.integers(len(rirs.clips), size=len(reverberant)).tolist() if rirs else []
        gains = 10 ** (SPEECH_LEVEL_DB / 20) / np.sqrt(powers)
        return over_noise(tracks, gains, dict(zip(reverberant.tolist(), rooms, strict=True)), self.banks, rate)

    def _read(self, rng: np.random.Generator, session: int, out: np.ndarray) -> None:
        """Fill `out` from a random place in a session. A session that is too short is looped."""
        length = int(self.lengths[session])
        first = rng.integers(length - len(out) + 1) if length >= 2 * len(out) else rng.integers(length)
        self.speech.read_looped(out, int(self.offsets[session]), length, int(first))

    def _equalizers(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Smooth random responses in dB, (crops, bins), so that a speaker cannot be known by their one microphone."""
        augment, place = self.config.augmentation, (np.arange(self.bins) + 0.5) / self.bins
        waves = np.arange(1, _EQUALIZER_WAVES + 1)[:, None]
        strengths = rng.normal(size=(count, _EQUALIZER_WAVES)) * rng.uniform(0, augment.equalizer_db, (count, 1))
        curves = strengths @ (np.cos(np.pi * waves * place) / np.sqrt(waves))
        low, high = rng.uniform(0, 0.2, (count, 1)), rng.uniform(0.88, 1, (count, 1))
        outside = 200 * (low - place).clip(min=0) + 500 * (place - high).clip(min=0)
        return curves - outside * (rng.random((count, 1)) < augment.narrow_band)


def speaker_numbers(bank: Bank, among: Bank | None = None) -> np.ndarray:
    """The number of each session's speaker. A speaker at another speed counts as another speaker.

    With `among`, both banks number the speakers that they share alike, and the others get -1.
    """
    speakers = [(session.speaker, session.speed) for session in bank.sessions]
    kept = sorted({*speakers} & {(each.speaker, each.speed) for each in among.sessions}) if among else speakers
    if len({name for name, _ in kept}) < 2:
        where = f"in common with {among.path}" if among and among is not bank else "to tell apart"
        raise CrossdiarError(f"{bank.path}: has fewer than two speakers {where}")
    numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(kept))}
    return np.array([numbers.get(speaker, -1) for speaker in speakers])


def _pitch_shifts(fbank: Fbank, most: float) -> Tensor:
    """Matrices that move the harmonics of a log spectrum and leave its envelope, as a voice does from turn to turn."""
    weights = fbank.mel_weights
    hertz = np.linspace(0, fbank.config.sample_rate / 2, len(weights)) @ weights / weights.sum(0).clip(min=1e-9)
    hertz = np.maximum.accumulate(hertz) + 1e-3 * np.arange(len(hertz))
    smooth = np.exp(-0.5 * ((hertz[:, None] - hertz) / 120) ** 2) * np.gradient(hertz)[:, None]
    smooth /= smooth.sum(0)
    identity = np.eye(len(hertz))
    factors = np.exp(most * np.array([-1, -0.75, -0.5, -0.25, 0, 0, 0, 0.25, 0.5, 0.75, 1]))
    moves = [np.stack([np.interp(hertz / factor, hertz, row) for row in identity]) for factor in factors]
    return torch.from_numpy(smooth + (identity - smooth) @ np.stack(moves)).float()
