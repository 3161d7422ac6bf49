"""The paper's layer-wise similarity, on float feature maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.gpu.arrays import DeviceArray, is_on_gpu, on_gpu
from sketchtex_rt.gpu.availability import require_kernels


def _arrays(layers: Sequence[Any]) -> list[Any]:
    return [on_gpu(layer) if is_on_gpu(layer) else np.asarray(layer) for layer in layers]


def layer_cosines(
    queries: Sequence[Any], gallery: Sequence[Any], paired: bool = False
) -> Floats | DeviceArray:
    """The cosine at each position, averaged over each layer: [queries, gallery, layers] or, if
    each query is `paired` with its own gallery image, [images, layers].

    Each argument has one array per layer, [images, channels, height, width] or [images, channels],
    as a trunk returns them. C-ordered float32 is read in place. A zero vector has cosine 0.
    If any array is on the GPU, where float16 is read in place too, the result is there as well.
    """
    there = any(map(is_on_gpu, (*queries, *gallery)))
    ours, theirs = _arrays(queries), _arrays(gallery)
    our_shapes, their_shapes = ([layer.shape[1:] for layer in side] for side in (ours, theirs))
    if our_shapes != their_shapes:
        raise _core.SketchtexError(
            f"The queries' layers are {our_shapes}, but the gallery's are {their_shapes}."
        )
    if not there:
        return (_core.paired_cosines if paired else _core.layer_cosines)(ours, theirs)

    require_kernels()
    for number, pair in enumerate(zip(ours, theirs, strict=True)):
        kind = next((a.dtype for a in pair if isinstance(a, DeviceArray)), np.float32)
        ours[number], theirs[number] = (on_gpu(array, kind) for array in pair)
    counts = theirs[0].shape[:1] if paired else ours[0].shape[:1] + theirs[0].shape[:1]
    cosines = DeviceArray.empty((*counts, len(ours)))
    _core.cuda_layer_cosines(ours, theirs, paired, cosines)
    return cosines
