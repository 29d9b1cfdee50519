"""Stage 2, embedding: Fbank in, a vector out, by a speaker model of ours, by CAM++ or by an ONNX file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from crossdiar.compute import autocast, choose_precision
from crossdiar.config import FeatureConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.fbank import Fbank
from crossdiar.models.speaker import with_known
from crossdiar.models.speaker_folder import SpeakerModel, load_speaker_model
from crossdiar.pipeline.transform import Transform
from crossdiar.pipeline.windows import Block

BACKBONE_NAMES = {"campplus": "CAM++", "tdnn": "TDNN", "resnet34": "ResNet34", "xvector": "x-vector"}
_PADDING_STEP = 16  # frames: each new shape costs the bfloat16 kernels a compilation
_ONNX_LEAST_FRAMES = 50


class Extractor(Protocol):
    name: str
    fbank: Fbank
    transform: Transform  # that its embeddings are to go through
    domains: list[str]
    threshold: float | None

    def of_items(self, items: Sequence[Tensor], known: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Features, each (frames, bins) -> embeddings, (items, dim), and soft domain labels, (items, domains).

        `known` has indices of `domains`.
        """

    def of_chunks(self, features: Tensor) -> np.ndarray:
        """(chunks, frames, bins) -> (chunks, dim)."""


def load_extractor(path: Path, device: torch.device) -> Extractor:
    return OnnxExtractor(path) if path.suffix.lower() == ".onnx" else OwnExtractor(load_speaker_model(path), device)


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


class OnnxExtractor:
    """A model exported by WeSpeaker or 3D-Speaker. It takes Kaldi's Fbank less its mean, and runs on the CPU."""

    threshold: float | None = None

    def __init__(self, path: Path) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise CrossdiarError(f"{path}: an ONNX model needs onnxruntime: pip install onnxruntime") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        content = path.read_bytes()
        try:
            self.session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors have no common base
            raise CrossdiarError(f"{path}: not an ONNX model that can be run: {str(error)[:200]}") from None
        inputs, notes = self.session.get_inputs(), self.session.get_modelmeta().custom_metadata_map
        if len(inputs) != 1 or len(inputs[0].shape) != 3 or not isinstance(inputs[0].shape[2], int):
            raise CrossdiarError(
                f"{path}: expected one input of batch by frames by bins, as WeSpeaker and 3D-Speaker have"
            )
        self.name, self.transform = path.name, Transform()
        self.input, self.domains = inputs[0].name, list[str]()
        features = FeatureConfig(sample_rate=int(notes.get("sample_rate", 16000)), num_bins=inputs[0].shape[2])
        self.fbank = Fbank(features, hamming=self.input == "feats")  # WeSpeaker's name for it, and its window

    def of_items(self, items: Sequence[Tensor], known: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        return np.stack([self._embed(item) for item in items]), np.zeros((len(items), 0))

    def of_chunks(self, features: Tensor) -> np.ndarray:
        return np.stack([self._embed(chunk) for chunk in features])

    def _embed(self, features: Tensor) -> np.ndarray:
        features = (features - features.mean(0)).repeat(-(-_ONNX_LEAST_FRAMES // len(features)), 1)
        return self.session.run(None, {self.input: features[None].cpu().numpy()})[-1][0]
