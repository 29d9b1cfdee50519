"""Read the weights of the pinned ONNX file with protobuf alone. Importing onnx adds a fifth to a short run."""

from collections import defaultdict
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

# The numbers of fields in onnx.proto: of a model, of a graph, and of a tensor.
_GRAPH, _INITIALIZER = 7, 5
_DIMS, _DATA_TYPE, _NAME, _RAW_DATA = 1, 2, 8, 9
_FLOAT32 = 1


def initializers(model: bytes) -> dict[str, np.ndarray]:
    """Those in float32, by name."""
    (graph,) = _fields(model)[_GRAPH]
    return {
        tensor[_NAME][0].decode(): np.frombuffer(tensor[_RAW_DATA][0], "<f4").reshape(tensor[_DIMS])
        for tensor in map(_fields, _fields(graph)[_INITIALIZER])
        if tensor[_DATA_TYPE] == [_FLOAT32]
    }


def _fields(message: bytes) -> dict[int, list[Any]]:
    fields = defaultdict(list)
    for field in UnknownFieldSet(Empty.FromString(message)):
        fields[field.field_number].append(field.data)
    return fields
