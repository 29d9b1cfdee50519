"""Stage 2, embedding: Fbank in, a vector out, by a speaker model of ours, by CAM++ or by an ONNX file."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from crossdiar.compute import Array
from crossdiar.data.embedding_records import CAMPPLUS
from crossdiar.data.fbank import Fbank
from crossdiar.models.graphs import Graph
from crossdiar.models.schema import SpeakerConfig
from crossdiar.pipeline.transform import Transform
from crossdiar.pipeline.windows import Block

BACKBONE_NAMES = {"campplus": CAMPPLUS, "tdnn": "TDNN", "resnet34": "ResNet34", "xvector": "x-vector"}


class Extractor(Protocol):
    """What diarization needs of a speaker model."""

    name: str
    fbank: Fbank
    transform: Transform  # that its embeddings are to go through

    def of_chunks(self, features: Array) -> np.ndarray:
        """(chunks, frames, bins) -> (chunks, dim)."""


class UtteranceExtractor(Extractor, Protocol):
    """What verification needs besides."""

    domains: list[str]
    threshold: float | None

    @property
    def checksum(self) -> str:
        """The same for two that give the same embeddings, wherever their files lie, and for no others."""

    def of_items(self, items: Sequence[Array], known: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Features, each (frames, bins) -> embeddings, (items, dim), and soft domain labels, (items, domains).

        `known` has indices of `domains`.
        """


def embed_chunks(extractor: Extractor, block: Block, times: np.ndarray) -> np.ndarray:
    """The time in seconds of each chunk's frames, (chunks, frames) -> (chunks, dim)."""
    if not len(times):
        return np.zeros((0, 0), np.float32)
    features = block.features(extractor.fbank)
    rows = ((times - block.start_seconds) * extractor.fbank.frame_rate).astype(int).clip(0, len(features) - 1)
    return extractor.of_chunks(features[rows])


class GraphExtractor:
    def __init__(self, graph: Graph, config: SpeakerConfig, transform: Transform) -> None:
        self.graph, self.transform = graph, transform
        self.name, self.fbank = BACKBONE_NAMES[config.model.backbone], Fbank(config.features)

    def of_chunks(self, features: np.ndarray) -> np.ndarray:
        return self.graph(features)
