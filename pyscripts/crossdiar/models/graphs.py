"""Run the included model's networks in onnxruntime, which starts far sooner than torch and is quicker on a CPU.

A graph is a torch network as utils/export_graphs.py exports it: with its matrix products in int8, and without its
weights. So it serves every model of that architecture, such as an adapted one. Any other model runs in torch.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

import numpy as np

from crossdiar.compute import Array, as_numpy
from crossdiar.models.schema import PipelineConfig, SpeakerConfig

GRAPHS, INPUT = Path(__file__).with_name("exported"), "features"


class Graph:
    """Fbank, (items, frames, bins) -> what the network gives. A call takes one core, and threads may call at once."""

    def __init__(self, path: Path, weights: Mapping[str, Array]) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        arrays = {name: as_numpy(own).astype(np.float32) for name, own in graph_weights(weights).items()}
        self._weights = [onnxruntime.OrtValue.ortvalue_from_numpy(own) for own in arrays.values()]  # the session's too
        options.add_external_initializers(list(arrays), self._weights)
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self._session.run(None, {INPUT: features})[0]


def find_graph(config: PipelineConfig | SpeakerConfig, weights: Mapping[str, Array]) -> Graph | None:
    path = graph_path(config, weights)
    return Graph(path, weights) if path.exists() else None


def graph_path(config: PipelineConfig | SpeakerConfig, weights: Mapping[str, Array]) -> Path:
    """It is named by a hash of all that shapes the network."""
    settings = [each.model_dump(exclude={"dropout"}, exclude_defaults=True) for each in (config.features, config.model)]
    shapes = {name: list(own.shape) for name, own in graph_weights(weights).items()}
    digest = hashlib.sha256(json.dumps([settings, shapes], sort_keys=True).encode()).hexdigest()
    return GRAPHS / f"{'embedding' if isinstance(config, SpeakerConfig) else 'segmenter'}-{digest[:12]}.onnx"


def graph_weights(weights: Mapping[str, Array]) -> dict[str, Array]:
    """Whitening is a stage of its own, and only training counts batches."""
    return {name: own for name, own in weights.items() if "whitenings" not in name and "num_batches" not in name}


def import_onnxruntime() -> ModuleType:
    """Unless this variable is set before it loads, onnxruntime reports on its use to Microsoft."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime
