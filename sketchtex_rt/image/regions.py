"""The squares of an image that get encoded."""

import math

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt.arrays import Pixels

Edges = tuple[float, float, float, float]

# For each scale after the first: a square's side as a share of the short side, and how many
# squares span that side.
_FINER_SCALES = ((1 / 2, 3), (1 / 4, 5))
MAX_SCALES = 1 + len(_FINER_SCALES)


def least_side(input_size: int, scales: int) -> int:
    """The short side at which even the smallest region has all the pixels that it can use."""
    return input_size * 2 ** (scales - 1)


def regions_of(width: int, height: int, scales: int) -> list[Edges]:
    """The centre square first, then overlapping grids of smaller squares."""
    found = [_core.centre_square(width, height)]
    short = min(width, height)
    for share, count in _FINER_SCALES[: scales - 1]:
        side = short * share
        step = (short - side) / (count - 1)
        lefts, tops = (
            np.linspace(0, span - side, min(1 + math.ceil((span - side) / step - 0.25), 4 * count))
            for span in (width, height)
        )
        found += [(x, y, x + side, y + side) for y in tops.tolist() for x in lefts.tolist()]
    return found


def centre_crop(pixels: Pixels, size: int) -> Pixels:
    return _core.encoder_input(pixels, _core.centre_square(pixels.shape[1], pixels.shape[0]), size)
