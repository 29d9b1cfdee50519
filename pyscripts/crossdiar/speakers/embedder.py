"""Load a speaker model, then call it on audio."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from crossdiar.compute import Array, device_type
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.vectors import unit
from crossdiar.data.audio import Audio, as_audio, read_audio
from crossdiar.data.checks import each_recording
from crossdiar.data.embedding_records import ModelRecord
from crossdiar.data.speech_detection import detect_speech
from crossdiar.data.utterances import Utterance
from crossdiar.models.choice import ModelName, find_speaker_model
from crossdiar.models.speaker import UNKNOWN_DOMAIN
from crossdiar.pipeline.embedding import UtteranceExtractor
from crossdiar.pipeline.loading import load_full_extractor
from crossdiar.speakers.speech_check import SpeechCheck

SHORTEST_SECONDS = 0.1
LEAST_DETECTED_SECONDS = 0.5
WINDOW_SECONDS = 30  # longer speech is embedded in equal windows, and their mean is taken
_SORTED_FRAMES, _BATCH_FRAMES = 200_000, 12_000
_CHECKED_SECONDS = 300  # of audio that is held, so that short files are checked for speech in batches


class Embedded(NamedTuple):
    embedding: np.ndarray  # of length 1
    domain: str | None  # the classifier's guess, if the model has one


class _Read(NamedTuple):
    samples: np.ndarray
    source: object  # for messages
    is_segment: bool = False  # of a `segments` file, which says where the speech is


class Embedder:
    def __init__(self, extractor: UtteranceExtractor, assume_speech: bool = False) -> None:
        self.extractor, self.sample_rate = extractor, extractor.fbank.config.sample_rate
        self.speech_check = None if assume_speech else SpeechCheck(extractor.fbank.device)

    @classmethod
    def load(cls, model: ModelName = None, device: str = "auto", *, assume_speech: bool = False) -> Self:
        """`large`, `included`, a folder or an ONNX file. The default is `large`, if it can be had.

        Audio in which no speech is found is an error, unless `assume_speech`.
        """
        extractor = load_full_extractor(find_speaker_model(model), device_type(device), for_utterances=True)
        return cls(extractor, assume_speech)

    @cached_property
    def record(self) -> ModelRecord:
        return ModelRecord(self.extractor.name, self.extractor.checksum, self.extractor.threshold)

    def __call__(
        self, audio: Audio, sample_rate: int | None = None, domain: str | None = None, *, track: int | None = None
    ) -> np.ndarray:
        """The embedding of a file or an array. A model with adapters guesses a domain that it is not told."""
        source = as_audio(audio, sample_rate, track)
        (speech,) = self._speech([_Read(read_audio(source, self.sample_rate)[0], source)])
        return self._embed({"": self._windows(speech)}, {"": domain or ""})[""].embedding

    def verify(self, first: Audio, second: Audio, sample_rate: int | None = None) -> float:
        """The cosine of two embeddings: the higher, the likelier one speaker."""
        return float(self(first, sample_rate) @ self(second, sample_rate))

    def embed_all(
        self, utterances: Mapping[str, Utterance], domains: Mapping[str, str] | None = None
    ) -> Iterator[tuple[str, Embedded]]:
        """In batches. Utterances that fail are named at the end, after the results of the others."""
        waiting, frames, fault = {}, 0, None
        in_order = sorted(utterances, key=lambda name: str(utterances[name].source))  # each recording is read once
        speech = (each for group in self._read([utterances[name] for name in in_order]) for each in self._speech(group))
        try:
            for name, windows in each_recording(in_order, lambda _: self._windows(next(speech)), "embedding"):
                waiting[name] = windows
                if (frames := frames + sum(map(len, windows))) > _SORTED_FRAMES:
                    yield from self._embed(waiting, domains or {}).items()
                    waiting, frames = {}, 0
        except CrossdiarError as error:
            fault = error
        yield from self._embed(waiting, domains or {}).items()
        if fault:
            raise fault

    def _read(self, utterances: Sequence[Utterance]) -> Iterator[list[_Read | CrossdiarError]]:
        """In groups and in order, with its error in the place of one that fails."""
        group, seconds = list[_Read | CrossdiarError](), 0.0
        for utterance in utterances:
            try:
                samples = utterance.read(self.sample_rate)
                group.append(_Read(samples, utterance.source, utterance.start > 0 or utterance.end < math.inf))
                seconds += len(samples) / self.sample_rate
            except CrossdiarError as error:
                group.append(error)
            if seconds > _CHECKED_SECONDS:
                yield group
                group, seconds = [], 0
        yield group

    def _speech(self, group: Sequence[_Read | CrossdiarError]) -> list[np.ndarray | CrossdiarError]:
        """The samples of each without its pauses, or why it has no voice to embed."""
        found = [self._without_pauses(each) if isinstance(each, _Read) else each for each in group]
        doubtful = [
            (place, read, len(sound) / self.sample_rate)
            for place, (read, sound) in enumerate(zip(group, found, strict=True))
            if isinstance(read, _Read) and isinstance(sound, np.ndarray) and not read.is_segment
        ]
        if self.speech_check and doubtful:
            places, reads, seconds = zip(*doubtful, strict=True)
            has_speech = self.speech_check([read.samples for read in reads], seconds, self.sample_rate)
            for number in np.flatnonzero(~has_speech):
                cause = "has no speech, or too little among its other sounds; --assume-speech embeds it as it is"
                found[places[number]] = CrossdiarError(f"{reads[number].source}: {cause}")
        return found

    def _without_pauses(self, read: _Read) -> np.ndarray | CrossdiarError:
        """As in training. Speech in loud noise, whose pauses cannot be told by their energy, is kept whole."""
        samples, source, _ = read
        if len(samples) < SHORTEST_SECONDS * self.sample_rate or not samples.any():
            return CrossdiarError(
                f"{source}: is silent or shorter than {SHORTEST_SECONDS} s, and has no voice to embed"
            )
        spans = detect_speech(samples, self.sample_rate)
        if np.diff(spans).sum() < LEAST_DETECTED_SECONDS * self.sample_rate:
            return samples
        return np.concatenate([samples[start:end] for start, end in spans])

    def _windows(self, speech: np.ndarray | CrossdiarError) -> list[Array]:
        if isinstance(speech, CrossdiarError):
            raise speech
        count = -(-len(speech) // (WINDOW_SECONDS * self.sample_rate))
        return [self.extractor.fbank.of_recording(window) for window in np.array_split(speech, count)]

    def _embed(self, utterances: Mapping[str, list[Array]], domains: Mapping[str, str]) -> dict[str, Embedded]:
        numbers = {domain: number for number, domain in enumerate(self.extractor.domains)}
        queue = sorted(
            ((name, window) for name, own in utterances.items() for window in own), key=lambda each: len(each[1])
        )
        results: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in utterances}
        while queue:
            names, items = zip(*(queue.pop() for _ in queue[: _BATCH_FRAMES // len(queue[-1][1])]), strict=True)
            known = [numbers.get(domains.get(name, ""), UNKNOWN_DOMAIN) for name in names]
            embeddings, guesses = self.extractor.of_items(items, known)
            for name, embedding, guess in zip(names, self.extractor.transform(embeddings), guesses, strict=True):
                results[name].append((embedding, guess))
        means = {name: [np.sum(each, axis=0) for each in zip(*own, strict=True)] for name, own in results.items()}
        return {
            name: Embedded(unit(embedding), self.extractor.domains[guesses.argmax()] if numbers else None)
            for name, (embedding, guesses) in means.items()
        }
