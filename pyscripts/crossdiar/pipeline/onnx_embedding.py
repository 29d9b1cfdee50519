"""An embedding exported by WeSpeaker or 3D-Speaker. It takes Kaldi's Fbank less its mean, and runs on the CPU."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from crossdiar.compute import Array, as_numpy, thread_count
from crossdiar.config import FeatureConfig
from crossdiar.core.errors import CrossdiarError
from crossdiar.data.audio import INT16_SCALE
from crossdiar.data.fbank import Fbank
from crossdiar.models.graphs import import_onnxruntime
from crossdiar.pipeline.transform import Transform

LEAST_FRAMES = 50  # fewer would leave a strided network nothing to pool
_BATCH_FRAMES = 2400
# Kaldi floors each energy at float32's epsilon. For samples in [-1, 1], that is this high on our 16-bit scale.
_FLOOR_OF_UNIT_SAMPLES = math.log(np.finfo(np.float32).eps * INT16_SCALE**2)


class OnnxExtractor:
    threshold: float | None = None

    def __init__(self, path: Path, device: str) -> None:
        """`device` is where the other stages are, which share their features with this one."""
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = thread_count(), 4  # errors are raised too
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
        self.path, self.name, self.checksum = path, path.name, hashlib.sha256(content).hexdigest()
        self.input, self.transform, self.domains = inputs[0].name, Transform(), list[str]()
        self.fixed_batch, self.fixed_frames = (size if isinstance(size, int) else None for size in inputs[0].shape[:2])
        is_wespeakers = self.input == "feats"
        # sherpa-onnx's copies of both toolkits' models state the scale of their samples.
        self.has_unit_samples = notes.get("normalize_samples", "0" if is_wespeakers else "1") == "1"
        features = FeatureConfig(sample_rate=int(notes.get("sample_rate", 16000)), num_bins=inputs[0].shape[2])
        self.fbank = Fbank(features, is_wespeakers, device)
        self.takes_batches = self.fixed_batch is None and self._batches_work(features.num_bins)

    def of_items(self, items: Sequence[Array], known: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """One by one, as such a model cannot be told what is padding."""
        return np.concatenate([self.of_chunks(item[None]) for item in items]), np.zeros((len(items), 0))

    def of_chunks(self, features: Array) -> np.ndarray:
        """Where the model has a fixed number of frames, a longer chunk is the mean of windows that cover it."""
        features = as_numpy(features).clip(min=_FLOOR_OF_UNIT_SAMPLES if self.has_unit_samples else -math.inf)
        chunks, frames, bins = features.shape
        length = self.fixed_frames or max(frames, LEAST_FRAMES)
        starts = np.linspace(0, max(frames - length, 0), -(-frames // length)).astype(int)
        windows = features[:, (starts[:, None] + np.arange(length)) % frames].reshape(-1, length, bins)
        windows = windows - windows.mean(1, keepdims=True)
        size = self.fixed_batch or (max(_BATCH_FRAMES // length, 1) if self.takes_batches else 1)
        embeddings = np.concatenate(
            [self._run(windows[first : first + size]) for first in range(0, len(windows), size)]
        )
        return embeddings.reshape(chunks, len(starts), -1).mean(1)

    def _run(self, windows: np.ndarray) -> np.ndarray:
        """(windows, frames, bins) -> (windows, dim)."""
        batch = np.resize(windows, (self.fixed_batch, *windows.shape[1:])) if self.fixed_batch else windows
        try:
            return self.session.run(None, {self.input: batch})[-1].reshape(len(batch), -1)[: len(windows)]
        except Exception as error:
            cause = " ".join(str(error).split())[:200]
            raise CrossdiarError(
                f"{self.path}: fails on {batch.shape[1]} frames; export it for any number of frames ({cause})"
            ) from None

    def _batches_work(self, bins: int) -> bool:
        """An export may call its batch size free, and yet have the size 1 built into its graph."""
        pair = np.random.default_rng(0).standard_normal((2, self.fixed_frames or LEAST_FRAMES, bins), np.float32)
        try:
            return np.allclose(self._run(pair)[1:], self._run(pair[1:]), rtol=1e-3, atol=1e-3)
        except CrossdiarError, ValueError:
            return False
