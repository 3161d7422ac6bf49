"""What the encoder is shown of a query. Search and training both call this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt._core import Drawing
from sketchtex_rt._core import tile_share as tile_share
from sketchtex_rt.arrays import Floats, Pixels
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.model.manifest import Preparation

# A query may be a sketch, and its thin lines need more pixels than the encoder takes.
QUERY_SIDE = 1024


@dataclass(frozen=True)
class View:
    pixels: Pixels  # [size, size, 3]
    is_sketch: bool
    share: float = 1.0
    tile_share: float = 0.0  # of the tiling that the head predicts


def photo_view(pixels: Pixels, preparation: Preparation) -> View:
    return View(centre_crop(pixels, preparation.size), is_sketch=False)


def sketch_views(drawing: Drawing, preparation: Preparation) -> list[View]:
    """The drawing as it is and, if it may be a motif drawn once, tiled, unless the head does so."""
    return [View(*view) for view in _core.sketch_views(drawing, preparation)]


def trunk_input(view: View, preparation: Preparation) -> Pixels:
    """A model may see a photo as its pseudo-sketch, cropped and redrawn like any drawing."""
    if view.is_sketch or preparation.pseudo_sketch is None:
        return view.pixels
    return _core.redrawn(view.pixels, preparation)


def head_inputs(views: Sequence[View], preparation: Preparation) -> dict[str, Floats]:
    """What a head takes besides the trunk's features, each as [views, 1]."""
    names = ("is_sketch", "tile_share") if preparation.tile_in_head else ("is_sketch",)
    return {name: np.array([[getattr(view, name)] for view in views], np.float32) for name in names}
