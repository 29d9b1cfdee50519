"""Export the included model's networks, without their weights, to pyscripts/crossdiar/models/exported.

Run it after a change to one of those networks, as the tests then ask:

    utils/setup.sh export && . ./path.sh && python3 utils/export_graphs.py
"""

from typing import Any

import onnx
import torch
from onnxscript import opset20 as op
from torch import Tensor, nn

from crossdiar import pretrained
from crossdiar.config.target_audio import TargetAudioConfig
from crossdiar.config.verification import AdapterConfig
from crossdiar.core.files import atomic_path
from crossdiar.models.folder import load_model
from crossdiar.models.graphs import GRAPHS, INPUT, graph_path, graph_weights
from crossdiar.models.schema import PipelineConfig, SpeakerConfig
from crossdiar.models.speaker_folder import load_speaker_model

LEAST_SIZE = 128  # of a layer's inputs and of its outputs, to be worth rounding
MOST_LEVEL = 64.0  # of a rounded weight. With more, AVX2's sum of two products could overflow its 16 bits


class WeightsAsInputs(nn.Module):
    """One method of a network. The exporter would fold weights that it takes for constants into the graph."""

    def __init__(self, network: nn.Module, method: str) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, features: Tensor, weights: dict[str, Tensor] | None = None) -> Tensor:
        if weights is None:
            return getattr(self.network, self.method)(features)
        return torch.func.functional_call(self, {f"network.{name}": own for name, own in weights.items()}, features)


def int8_linear(inputs: Any, weight: Any, bias: Any = None) -> Any:
    """onnxruntime rounds the weights once, as it loads them, and the inputs of each batch as they come."""
    if len(inputs.shape) == 2 or min(weight.shape) < LEAST_SIZE:  # rounding these would save no time
        product = op.MatMul(inputs, op.Transpose(weight))
        return product if bias is None else op.Add(product, bias)
    scales = op.Div(op.Max(op.ReduceMax(op.Abs(weight), [1], keepdims=0), 1e-12), MOST_LEVEL)  # one for each output
    rounded = op.Cast(op.Round(op.Div(op.Transpose(weight), scales)), to=onnx.TensorProto.INT8)
    levels, scale, zero = op.DynamicQuantizeLinear(inputs)
    sums = op.Cast(op.MatMulInteger(levels, rounded, zero), to=onnx.TensorProto.FLOAT)
    return op.Add(op.Mul(sums, op.Mul(scale, scales)), bias)


def export(network: nn.Module, method: str, config: PipelineConfig | SpeakerConfig) -> None:
    weights, any_size = graph_weights(network.state_dict()), torch.export.Dim.DYNAMIC
    program = torch.onnx.export(
        WeightsAsInputs(network, method).eval(),
        kwargs={"features": torch.zeros(3, 333, config.features.num_bins), "weights": weights},
        input_names=[INPUT, *weights],
        dynamic_shapes={"features": {0: any_size, 1: any_size}, "weights": dict.fromkeys(weights)},
        opset_version=op.version,
        custom_translation_table={torch.ops.aten.linear.default: int8_linear},
        verbose=False,
    )
    assert program
    graph = (model := program.model_proto).graph
    del graph.input[1:]
    for name, own in weights.items():  # as if they were in another file: `Graph` supplies them
        absent = graph.initializer.add(name=name, dims=own.shape, data_type=onnx.TensorProto.FLOAT)
        absent.data_location = onnx.TensorProto.EXTERNAL
        absent.external_data.add(key="location", value="absent")
    del graph.value_info[:]
    for part in graph, *graph.node, *graph.input, *graph.output, *graph.initializer:
        del part.metadata_props[:]  # the exporter's notes have the paths of this checkout
    with atomic_path(graph_path(config, weights)) as scratch:
        scratch.write_bytes(model.SerializeToString())


def main() -> None:
    for old in GRAPHS.glob("*.onnx"):
        old.unlink()
    speaker_model = load_speaker_model(pretrained.EMBEDDING)
    export(speaker_model, "embed_chunks", speaker_model.config)
    segmenter, config = load_model(pretrained.DIARIZATION)
    export(segmenter, "activity", config)
    segmenter.add_adapters(AdapterConfig(bottleneck=TargetAudioConfig().adapter_bottleneck))  # as a domain has them
    export(segmenter, "activity", config)


if __name__ == "__main__":
    main()
