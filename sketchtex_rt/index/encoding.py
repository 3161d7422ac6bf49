"""From an image to the rows that a segment stores of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats, Pixels
from sketchtex_rt.image.decode import ImageSource, decode_with_side
from sketchtex_rt.image.regions import least_side, regions_of
from sketchtex_rt.model.model import Model
from sketchtex_rt.model.views import View


class Rows(NamedTuple):
    """One for each region of an image."""

    values: NDArray[np.int8]
    scales: Floats
    boxes: list[list[float]]


class Encoder(NamedTuple):
    model: Model
    scales: int

    def decode(self, image: ImageSource, name: str = "the image") -> tuple[Pixels, int]:
        """Also its longer side at full size."""
        side = least_side(self.model.manifest.preparation.size, self.scales)
        return decode_with_side(image, side, name)

    def encode(self, pixels: Pixels, alone: bool = False) -> Rows:
        """`alone` says that no other thread is encoding."""
        size, (height, width) = self.model.manifest.preparation.size, pixels.shape[:2]
        regions = regions_of(width, height, self.scales)
        views = (View(_core.encoder_input(pixels, e, size), is_sketch=False) for e in regions)
        codes = [self.model.layout.quantise(self.model.vector(view, alone)) for view in views]
        boxes = np.array(regions) / (width, height, width, height)
        values, scales = (np.vstack(part) for part in zip(*codes, strict=True))
        return Rows(values, scales, boxes.tolist())

    def bytes_for(self, images: int) -> int:
        """On disk, if they are square."""
        return _core.segment_bytes(self.model.layout, images * len(regions_of(1, 1, self.scales)))

    def write(self, path: Path, ids: Sequence[int], images: Sequence[Rows]) -> None:
        _core.write_segment(
            path,
            self.model.layout,
            np.vstack([rows.values for rows in images]),
            np.vstack([rows.scales for rows in images]),
            [item_id for item_id, rows in zip(ids, images, strict=True) for _ in rows.boxes],
            [box for rows in images for box in rows.boxes],
        )


def stored_rows(gallery: _core.Gallery, span: tuple[int, int]) -> Rows:
    return Rows(*_core.stored_rows(gallery, range(*span)))
