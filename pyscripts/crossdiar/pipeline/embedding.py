"""Stage 2, embedding: Fbank in, a vector out, by a speaker model of ours, by CAM++ or by an ONNX file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from crossdiar.compute import autocast, choose_precision
from crossdiar.data.embedding_records import CAMPPLUS
from crossdiar.data.fbank import Fbank
from crossdiar.models.speaker import with_known
from crossdiar.models.speaker_folder import SpeakerModel, load_speaker_model
from crossdiar.pipeline.onnx_embedding import OnnxExtractor
from crossdiar.pipeline.transform import Transform
from crossdiar.pipeline.windows import Block

BACKBONE_NAMES = {"campplus": CAMPPLUS, "tdnn": "TDNN", "resnet34": "ResNet34", "xvector": "x-vector"}
_PADDING_STEP = 16  # frames: each new shape costs the bfloat16 kernels a compilation


class Extractor(Protocol):
    name: str
    fbank: Fbank
    transform: Transform  # that its embeddings are to go through
    domains: list[str]
    threshold: float | None

    @property
    def checksum(self) -> str:
        """The same for two that give the same embeddings, wherever their files lie, and for no others."""

    def of_items(self, items: Sequence[Tensor], known: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Features, each (frames, bins) -> embeddings, (items, dim), and soft domain labels, (items, domains).

        `known` has indices of `domains`.
        """

    def of_chunks(self, features: Tensor) -> np.ndarray:
        """(chunks, frames, bins) -> (chunks, dim)."""


def load_extractor(path: Path, device: torch.device, for_utterances: bool = False) -> Extractor:
    if path.suffix.lower() == ".onnx":
        return OnnxExtractor(path, device)
    model = load_speaker_model(path)
    if for_utterances:
        model.use_utterance_depth()
    return OwnExtractor(model, device)


def embed_chunks(extractor: Extractor, block: Block, times: np.ndarray) -> np.ndarray:
    """The time in seconds of each chunk's frames, (chunks, frames) -> (chunks, dim)."""
    if not len(times):
        return np.zeros((0, 0), np.float32)
    features = block.features(extractor.fbank)
    rows = ((times - block.start_seconds) * extractor.fbank.frame_rate).astype(int).clip(0, len(features) - 1)
    return extractor.of_chunks(features[torch.from_numpy(rows)])


class OwnExtractor:
    def __init__(self, model: SpeakerModel, device: torch.device) -> None:
        self.model, self.device, self.precision = model.to(device).eval(), device, choose_precision("auto", device)
        self.name, self.fbank = BACKBONE_NAMES[model.config.model.backbone], Fbank(model.config.features).to(device)
        self.transform = Transform(model.network.whitenings)
        self.domains, self.threshold = model.config.domains, model.config.threshold

    @property
    def checksum(self) -> str:
        return self.model.checksum()

    @torch.inference_mode()
    def of_items(self, items: Sequence[Tensor], known: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        features = nn.utils.rnn.pad_sequence(list(items), batch_first=True)
        features = nn.functional.pad(features, (0, 0, 0, -features.shape[1] % _PADDING_STEP))
        lengths, network = torch.tensor([len(item) for item in items], device=self.device), self.model.network
        with autocast(self.device, self.precision):
            guesses = self.model.domains(features, lengths)
            labels = None if guesses is None else with_known(guesses, torch.tensor(known, device=self.device))
            embeddings = network.embed(network.normalize(features, lengths), lengths, labels)
        return embeddings.float().cpu().numpy(), np.zeros((len(items), 0)) if guesses is None else guesses.cpu().numpy()

    @torch.inference_mode()
    def of_chunks(self, features: Tensor) -> np.ndarray:
        network = self.model.network
        with autocast(self.device, self.precision):
            embeddings = network.embed(network.normalize(features), domains=self.model.domains(features))
        return embeddings.float().cpu().numpy()
