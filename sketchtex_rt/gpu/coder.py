"""From feature maps to codes, on whichever device they are."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.gpu.arrays import DeviceArray, on_gpu, on_host

AnyFloats: TypeAlias = Floats | DeviceArray
AnyCodes: TypeAlias = tuple[NDArray[np.int8] | DeviceArray, AnyFloats]


def _any_on_gpu(arrays: Sequence[AnyFloats]) -> bool:
    return any(isinstance(array, DeviceArray) for array in arrays)


def unit_vectors(layout: _core.Layout, layers: Sequence[AnyFloats]) -> AnyFloats:
    if not _any_on_gpu(layers):
        return layout.unit_vectors([on_host(layer) for layer in layers])
    vectors = DeviceArray.empty((len(layers[0]), layout.dimension))
    _core.cuda_unit_vectors(layout, [on_gpu(layer, np.float32) for layer in layers], vectors)
    return vectors


def blend(
    layout: _core.Layout, vectors: Sequence[AnyFloats], weights: Sequence[float]
) -> AnyFloats:
    if len(vectors) == 1:
        return vectors[0]
    if not _any_on_gpu(vectors):
        return layout.blend(np.asarray(vectors), weights)
    blended = DeviceArray.empty((layout.dimension,))
    _core.cuda_blend(layout, [on_gpu(vector) for vector in vectors], weights, blended)
    return blended


def quantise(layout: _core.Layout, vectors: Sequence[AnyFloats], colour: Floats | None) -> AnyCodes:
    """With `colour` in place of each one's last layer, if it is given."""
    shape = (len(vectors), layout.dimension)
    stacked = DeviceArray.empty(shape) if _any_on_gpu(vectors) else np.empty(shape, np.float32)
    for row, vector in enumerate(vectors):
        stacked[row] = vector
        if colour is not None:
            stacked[row][-len(colour) :] = colour
    if not isinstance(stacked, DeviceArray):
        return layout.quantise(stacked)
    values = DeviceArray.empty(shape, np.int8)
    scales = DeviceArray.empty((len(vectors), layout.layers))
    _core.cuda_quantise(layout, stacked, values, scales)
    return values, scales
