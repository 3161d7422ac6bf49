"""What the encoder is shown of a query. Search and training both call this."""

from dataclasses import dataclass

import numpy as np

from sketchtex_rt._core import Drawing, Lines
from sketchtex_rt.arrays import Pixels
from sketchtex_rt.image.regions import centre_crop
from sketchtex_rt.model.manifest import Preparation
from sketchtex_rt.photo_sketch.methods import NATIVE_METHODS

# A query may be a sketch, and its thin lines need more pixels than the encoder takes.
QUERY_SIDE = 1024


@dataclass(frozen=True)
class View:
    pixels: Pixels  # [size, size, 3]
    is_sketch: bool
    share: float = 1.0


def photo_view(pixels: Pixels, preparation: Preparation, quarter_turns: int = 0) -> View:
    upright = centre_crop(pixels, preparation.size)
    return View(np.ascontiguousarray(np.rot90(upright, -quarter_turns)), is_sketch=False)


def tile_share(complexity: float, preparation: Preparation) -> float:
    if complexity >= preparation.tile_below:
        return 0.0
    return preparation.tile_share * min(1.0, 3 * (1 - complexity / preparation.tile_below))


def sketch_views(drawing: Drawing, preparation: Preparation, degrees: float = 0) -> list[View]:
    """The drawing as it is and, if it is simple enough to be a motif drawn once, tiled."""
    share = tile_share(drawing.complexity(), preparation)
    views = [View(drawing.page(degrees), True, 1 - share)]
    return [*views, View(drawing.tiled(degrees), True, share)] if share else views


def trunk_input(view: View, preparation: Preparation) -> Pixels:
    """A model may see a photo as its pseudo-sketch, cropped and redrawn like any drawing."""
    if view.is_sketch or preparation.pseudo_sketch is None:
        return view.pixels
    lines = Lines(view.pixels, NATIVE_METHODS[preparation.pseudo_sketch])
    drawing = lines.drawing(preparation.style)
    return np.full_like(view.pixels, preparation.paper) if drawing.blank else drawing.page()
