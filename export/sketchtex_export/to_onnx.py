"""PyTorch modules to ONNX files with a dynamic batch."""

import json
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

OPSET = 20


def export(
    module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], optimise: bool = True
) -> onnx.ModelProto:
    """The example inputs need a batch of two or more, or the exporter takes it to be fixed."""
    batch = torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=[{0: batch}] * len(inputs),
            opset_version=OPSET,
            optimize=optimise,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]
    del graph.value_info[:]
    return model


def store_as_half(model: onnx.ModelProto) -> None:
    """Halves the file: large float tensors are stored in 16 bits, and widened as it loads."""
    for tensor in model.graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size > 16384:
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)


def point_into_safetensors(
    model: onnx.ModelProto, keys: Mapping[str, str], file: Path, name: str
) -> None:
    """Replaces initialisers by their place in a safetensors file; `keys` maps ours to its own."""
    with file.open("rb") as stream:
        header_bytes = int.from_bytes(stream.read(8), "little")
        header = json.loads(stream.read(header_bytes))
    for tensor in model.graph.initializer:
        if tensor.name in keys:
            begin, end = header[keys[tensor.name]]["data_offsets"]
            onnx.external_data_helper.set_external_data(
                tensor, name, 8 + header_bytes + begin, end - begin
            )
            tensor.ClearField("raw_data")


def save(model: onnx.ModelProto, path: Path) -> None:
    path.write_bytes(model.SerializeToString())
