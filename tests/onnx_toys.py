"""A stand-in for an exported embedding."""

import onnx


def write_onnx_embedding(path, input_name="feats", shape=("B", "T", 80), reshaped_to=None, centred=False, **notes):
    """It gives each bin's length over time, which shows the window, the floor, the mean removal and the sample rate.

    `reshaped_to` is a shape that the graph insists on, whatever its input declares. `centred` takes off the mean
    of the bins, and what is left tells some voices apart.
    """
    make, real = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [
        make.make_node("Constant", [], ["shape"], value_ints=reshaped_to or [0, 0, 0]),
        make.make_node("Reshape", [input_name, "shape"], ["frames"]),
        make.make_node("ReduceL2", ["frames"], ["lengths"], axes=[1], keepdims=0),
        make.make_node("ReduceMean", ["lengths"], ["mean"], axes=[1]),
        make.make_node(*(("Sub", ["lengths", "mean"]) if centred else ("Identity", ["lengths"])), ["out"]),
    ]
    ends = [make.make_tensor_value_info(input_name, real, shape)], [make.make_tensor_value_info("out", real, None)]
    model = make.make_model(make.make_graph(nodes, "g", *ends), opset_imports=[make.make_opsetid("", 13)], ir_version=8)
    make.set_model_props(model, notes)
    onnx.save(model, path)
    return path
