"""The paper's layer-wise similarity, on float feature maps."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats


def layer_cosines(queries: Sequence[ArrayLike], gallery: Sequence[ArrayLike]) -> Floats:
    """The cosine at each position, averaged over each layer: [queries, gallery, layers].

    Each argument has one array per layer, [images, channels, height, width] or [images, channels],
    as a trunk returns them. C-ordered float32 is read in place. A zero vector has cosine 0.
    """
    ours, theirs = ([np.asarray(layer) for layer in side] for side in (queries, gallery))
    our_shapes, their_shapes = ([layer.shape[1:] for layer in side] for side in (ours, theirs))
    if our_shapes != their_shapes:
        raise _core.SketchtexError(
            f"The queries' layers are {our_shapes}, but the gallery's are {their_shapes}."
        )
    return _core.layer_cosines(ours, theirs)
