"""A shipped model with seeded weights in its trunk, for tests and benchmarks with no network."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from sketchtex_rt.model.locate import SHIPPED
from sketchtex_rt.model.manifest import TRUNK, TRUNK_INT8, Manifest
from sketchtex_rt.model.sessions import fold_weights


def _weights_for(graph: Path) -> np.ndarray:
    """The bytes of a file that has a tensor wherever the graph points."""
    rng, tensors = np.random.default_rng(0), {}
    for tensor in onnx.load(graph, load_external_data=False).graph.initializer:
        if place := {entry.key: entry.value for entry in tensor.external_data}:
            mean = 1 if tensor.name.endswith(("norm.weight", "gain")) else 0
            values = mean + 0.02 * rng.standard_normal(list(tensor.dims), np.float32)
            tensors[int(place["offset"])] = values.ravel().view(np.uint8)
    content = np.zeros(max(offset + len(own) for offset, own in tensors.items()), np.uint8)
    for offset, own in tensors.items():
        content[offset : offset + len(own)] = own
    return content


def seeded_model(name: str, folder: Path) -> Path:
    manifest = Manifest.read(SHIPPED / name)
    assert manifest.weights is not None
    shutil.copytree(SHIPPED / name, folder, dirs_exist_ok=True)
    weights = folder / manifest.weights.file
    _weights_for(folder / TRUNK).tofile(weights)
    for graph in (TRUNK, TRUNK_INT8):
        fold_weights(SHIPPED / name / graph, weights, weights.name, folder / graph)
    weights.unlink()
    replace(manifest, weights=None).write(folder)
    return folder
