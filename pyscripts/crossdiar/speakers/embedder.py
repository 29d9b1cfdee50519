"""Load a speaker model, then call it on audio."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
from torch import Tensor

from crossdiar.compute import choose_device
from crossdiar.core.errors import CrossdiarError
from crossdiar.core.vectors import unit
from crossdiar.data.audio import Audio, as_audio, read_audio
from crossdiar.data.checks import each_recording
from crossdiar.data.speech_detection import detect_speech
from crossdiar.data.utterances import Utterance
from crossdiar.models.choice import ModelName, find_speaker_model
from crossdiar.models.speaker import UNKNOWN_DOMAIN
from crossdiar.pipeline.embedding import Extractor, load_extractor

SHORTEST_SECONDS = 0.1
LEAST_DETECTED_SECONDS = 0.5
PIECE_SECONDS = 30
_SORTED_FRAMES, _BATCH_FRAMES = 200_000, 12_000


class Embedded(NamedTuple):
    embedding: np.ndarray  # of length 1
    domain: str | None  # the classifier's guess, if the model has one


class Embedder:
    def __init__(self, extractor: Extractor) -> None:
        self.extractor, self.sample_rate = extractor, extractor.fbank.config.sample_rate

    @classmethod
    def load(cls, model: ModelName = None, device: str = "auto") -> Self:
        """`large`, `included`, a folder or an ONNX file. The default is `large`, if it can be had."""
        return cls(load_extractor(find_speaker_model(model), choose_device(device)))

    def __call__(
        self, audio: Audio, sample_rate: int | None = None, domain: str | None = None, *, track: int | None = None
    ) -> np.ndarray:
        """The embedding of a file or an array. A model with adapters guesses a domain that it is not told."""
        source = as_audio(audio, sample_rate, track)
        pieces = self._pieces(read_audio(source, self.sample_rate)[0], source)
        return self._embed({"": pieces}, {"": domain or ""})[""].embedding

    def verify(self, first: Audio, second: Audio, sample_rate: int | None = None) -> float:
        """The cosine of two embeddings: the higher, the likelier one speaker."""
        return float(self(first, sample_rate) @ self(second, sample_rate))

    def embed_all(
        self, utterances: Mapping[str, Utterance], domains: Mapping[str, str] | None = None
    ) -> Iterator[tuple[str, Embedded]]:
        """In batches. Utterances that fail are named at the end, after the results of the others."""

        def pieces_of(name: str) -> list[Tensor]:
            return self._pieces(utterances[name].read(self.sample_rate), utterances[name].source)

        waiting, frames, fault = {}, 0, None
        in_order = sorted(utterances, key=lambda name: str(utterances[name].source))  # each recording is read once
        try:
            for name, pieces in each_recording(in_order, pieces_of, "embedding"):
                waiting[name] = pieces
                if (frames := frames + sum(map(len, pieces))) > _SORTED_FRAMES:
                    yield from self._embed(waiting, domains or {}).items()
                    waiting, frames = {}, 0
        except CrossdiarError as error:
            fault = error
        yield from self._embed(waiting, domains or {}).items()
        if fault:
            raise fault

    def _pieces(self, samples: np.ndarray, source: object) -> list[Tensor]:
        """Features without the pauses, as in training. Speech in loud noise, which detection misses, is kept whole."""
        if len(samples) < SHORTEST_SECONDS * self.sample_rate or not samples.any():
            raise CrossdiarError(f"{source}: is silent or shorter than {SHORTEST_SECONDS} s, and has no voice to embed")
        spans = detect_speech(samples, self.sample_rate)
        if np.diff(spans).sum() >= LEAST_DETECTED_SECONDS * self.sample_rate:
            samples = np.concatenate([samples[start:end] for start, end in spans])
        count = -(-len(samples) // (PIECE_SECONDS * self.sample_rate))
        return [self.extractor.fbank.of_recording(piece) for piece in np.array_split(samples, count)]

    def _embed(self, utterances: Mapping[str, list[Tensor]], domains: Mapping[str, str]) -> dict[str, Embedded]:
        numbers = {domain: number for number, domain in enumerate(self.extractor.domains)}
        queue = sorted(
            ((name, piece) for name, own in utterances.items() for piece in own), key=lambda each: len(each[1])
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
