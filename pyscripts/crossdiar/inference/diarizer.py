"""Load a model, then call it on audio."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch

from crossdiar.compute import choose_device
from crossdiar.data.audio import read_audio
from crossdiar.data.checks import each_recording
from crossdiar.data.fbank import Fbank
from crossdiar.data.feature_store import FeatureStore, has_features
from crossdiar.data.folder import DataFolder
from crossdiar.data.rttm import Turn
from crossdiar.data.sources import AudioSource
from crossdiar.errors import CrossdiarError
from crossdiar.inference.decoding import decode
from crossdiar.inference.posteriors import posteriors
from crossdiar.models.eend import BsacEend
from crossdiar.models.folder import ModelCard, load_model

log = logging.getLogger(__name__)

Heard = tuple[np.ndarray, float]  # a recording's posteriors, and its length in seconds


class Diarizer:
    def __init__(self, network: BsacEend, card: ModelCard, device: str = "auto") -> None:
        where = choose_device(device)
        self.network, self.card, self._fbank = network.to(where).eval(), card, Fbank(card.features).to(where)

    @classmethod
    def load(cls, model: Path | str, device: str = "auto") -> Self:
        return cls(*load_model(Path(model)), device)

    def __call__(
        self,
        audio: Path | str,
        num_speakers: int | None = None,
        max_speakers: int | None = None,
        channel: int | None = None,
    ) -> list[Turn]:
        """The turns of an audio file, in time order."""
        self.check_count(num_speakers)
        return self.decode(self.hear(Path(audio), channel), str(audio), num_speakers, max_speakers)

    def check_count(self, num_speakers: int | None) -> None:
        if num_speakers and num_speakers > (most := self.card.model.num_speakers):
            raise CrossdiarError(f"this model tells at most {most} speakers apart; train one for {num_speakers}")

    def hear(self, source: AudioSource, channel: int | None = None) -> Heard:
        samples, rate = read_audio(source, self.card.features.sample_rate, channel)
        return self._posteriors(self._fbank.of_recording(samples)), len(samples) / rate

    def hear_folder(
        self, folder: DataFolder, names: Sequence[str], channel: int | None = None
    ) -> Iterator[tuple[str, Heard]]:
        """From stored features where the folder has this model's. Recordings that fail are named at the end."""
        store = FeatureStore(folder.path) if not channel and has_features(folder.path, self.card.features) else None

        def hear(name: str) -> Heard:
            if store and name in store.frames and name in folder.durations:
                return self._posteriors(torch.from_numpy(store.read(name))), folder.durations[name]
            return self.hear(folder.audio[name], channel)

        return each_recording(names, hear, "diarizing")

    def decode(
        self, heard: Heard, name: str, num_speakers: int | None = None, max_speakers: int | None = None
    ) -> list[Turn]:
        limit = min(filter(None, (num_speakers, max_speakers)), default=None)
        turns = decode(*heard, self.card.decoding, limit)
        if num_speakers and (found := len({turn.speaker for turn in turns})) < num_speakers:
            log.warning("%s: heard only %d of the %d speakers asked for", name, found, num_speakers)
        return turns

    def _posteriors(self, features: torch.Tensor) -> np.ndarray:
        return posteriors(self.network, features, self.card.decoding.window_seconds)
