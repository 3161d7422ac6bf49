"""OpenEXR files, as a viewer shows them: linear light in sRGB, clipped at white."""

from functools import cache
from typing import Any, BinaryIO

import Imath  # type: ignore[import-untyped]
import numpy as np
import OpenEXR
from PIL import Image

from sketchtex_rt.arrays import Pixels
from sketchtex_rt.image.limits import UnreadableImageError, check_pixels

_DAMAGED = "the EXR file is truncated or damaged"
_ROWS_AT_ONCE = 256


@cache
def _srgb_levels() -> Pixels:
    """For the bits of every half float."""
    with np.errstate(invalid="ignore"):
        light = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)
    light = np.nan_to_num(light).clip(0, 1)
    curve = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * curve + 0.5).astype(np.uint8)


def _shown_channels(names: list[str]) -> list[str]:
    """The plain colour channels, or else those of a render's first layer, or else one grey."""
    for layer in sorted(
        {name[:-1] for name in names}, key=lambda n: (n != "", "Combined" not in n, n)
    ):
        if all(layer + band in names for band in "RGB"):
            return [layer + band for band in "RGBA" if layer + band in names]
    return ["Y" if "Y" in names else max(names, key=lambda name: name != "A")]


def _shown(planes: list[np.ndarray]) -> Image.Image:
    colours, extra = planes[:3], []
    if len(planes) == 4:
        with np.errstate(all="ignore"):
            alpha = np.nan_to_num(planes[3].astype(np.float32), nan=1).clip(0, 1)
            extra = [(255 * alpha + 0.5).astype(np.uint8)]
            if alpha.min() < 1:  # EXR stores colour multiplied by alpha.
                colours = [(c / np.maximum(alpha, 1e-6)).astype(np.float16) for c in colours]
    bands = [_srgb_levels()[colour.view(np.uint16)] for colour in colours]
    return Image.fromarray(bands[0] if len(bands) == 1 else np.dstack(bands + extra))


class ExrImage(Image.Image):
    """Like Pillow's own formats, it reads its pixels when they are first needed."""

    format = "EXR"

    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        try:
            # Not OpenEXR.File, which holds every channel at once and reports damage on stdout.
            self._file = OpenEXR.InputFile(file)
        except OSError as error:
            raise UnreadableImageError(_DAMAGED) from error
        header = self._file.header()
        first, last = header["dataWindow"].min, header["dataWindow"].max
        self._size, self._top = (last.x - first.x + 1, last.y - first.y + 1), first.y
        check_pixels(*self._size)
        self._channels = _shown_channels(list(header["channels"]))
        self._mode = {1: "L", 3: "RGB", 4: "RGBA"}[len(self._channels)]

    def _strip(self, top: int) -> Image.Image:
        bottom = min(top + _ROWS_AT_ONCE, self.height) - 1
        half = Imath.PixelType(Imath.PixelType.HALF)
        try:
            planes = self._file.channels(self._channels, half, self._top + top, self._top + bottom)
        except OSError as error:
            raise UnreadableImageError(_DAMAGED) from error
        return _shown([np.frombuffer(p, np.float16).reshape(-1, self.width) for p in planes])

    def load(self) -> Any:
        if self._file is not None:
            image = Image.new(self.mode, self.size)
            for top in range(0, self.height, _ROWS_AT_ONCE):
                image.paste(self._strip(top), (0, top))
            self.im, self._file = image.im, None
        return super().load()
