"""The large model: pyannote's segmentation-3.0 and 3D-Speaker's CAM++, read from their makers' files.

The settings were chosen on the dev sets of docs/results.md.
"""

import io
from pathlib import Path

import torch
from torch import Tensor

from crossdiar.config import DecodingConfig, FeatureConfig
from crossdiar.config.diarization import LinkingConfig
from crossdiar.config.verification import SpeakerModelConfig
from crossdiar.models import campplus, hub, pyannet

FEATURES = FeatureConfig(sample_rate=pyannet.SAMPLE_RATE, num_bins=80)
DECODING = DecodingConfig(
    threshold=0.55, overlap_threshold=0.45, median_frames=5, bridge_seconds=0.9, min_speech_seconds=0.1
)
LINKING = LinkingConfig(window_seconds=10, hop_seconds=5)
# Its maker floors the features at a fixed level, which for speech of usual loudness is about this depth.
EMBEDDING = SpeakerModelConfig(backbone="campplus", channels=128, normalization="mean", depth_db=60)
EMBEDDING_DISTANCE, EMBEDDING_THRESHOLD = 0.17, 0.7
UTTERANCE_DEPTH_DB = 100  # a shallower floor flattens the empty band of narrow-band audio, which makes voices alike


def load_segmenter(path: Path) -> pyannet.PyanNet:
    import onnx

    graph = onnx.load_from_string(hub.read_checked(hub.SEGMENTATION, path)).graph
    network = pyannet.PyanNet()
    network.load_state_dict(
        pyannet.from_onnx({each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer})
    )
    return network.eval()


def embedding_weights(path: Path) -> dict[str, Tensor]:
    """The file is a pickle, so it is opened only once its hash is known to be the pinned one."""
    content = io.BytesIO(hub.read_checked(hub.CAMPPLUS, path))
    return campplus.from_checkpoint(torch.load(content, "cpu", weights_only=True))
