"""Choose what runs each network: onnxruntime on a CPU, where the network has a graph, and else torch."""

from pathlib import Path

from crossdiar.config import ModelConfig
from crossdiar.data.fbank import Fbank
from crossdiar.models.choice import Model, StoredModel
from crossdiar.models.graphs import find_graph
from crossdiar.models.storage import is_campplus, is_onnx, read_speaker_config, read_weights
from crossdiar.pipeline.embedding import Extractor, GraphExtractor, UtteranceExtractor
from crossdiar.pipeline.onnx_embedding import OnnxExtractor
from crossdiar.pipeline.segmentation import EendSegmenter, Segmenter
from crossdiar.pipeline.transform import Transform


def load_segmenter(model: Model | StoredModel, device: str) -> Segmenter:
    config = model.config
    # An EEND with no embedding takes minutes at once, and only torch attends over so many frames in little memory.
    is_windowed_eend = isinstance(config.model, ModelConfig) and config.linking and model.embedding
    if device == "cpu" and is_windowed_eend and (graph := find_graph(config, model.weights())):
        return EendSegmenter(graph, config.model.architecture, Fbank(config.features))

    from crossdiar.models.eend import Eend
    from crossdiar.pipeline.torch_stages import PyanNetSegmenter, TorchEendSegmenter

    if isinstance(network := model.loaded().network, Eend):
        return TorchEendSegmenter(network, config.features, device)
    return PyanNetSegmenter(network, device)


def load_extractor(path: Path, device: str) -> Extractor:
    if device == "cpu" and not (is_onnx(path) or is_campplus(path)):
        config, weights = read_speaker_config(path), read_weights(path)
        if graph := find_graph(config, weights):
            return GraphExtractor(graph, config, Transform.of(config, weights))
    return load_full_extractor(path, device, for_utterances=False)


def load_full_extractor(path: Path, device: str, for_utterances: bool) -> UtteranceExtractor:
    """One that takes items of different lengths too, which a graph does not."""
    if is_onnx(path):
        return OnnxExtractor(path, device)

    from crossdiar.models.speaker_folder import load_speaker_model
    from crossdiar.pipeline.torch_stages import TorchExtractor

    model = load_speaker_model(path)
    if for_utterances:
        model.use_utterance_depth()
    return TorchExtractor(model, device)
