"""A photo's subject: its saliency map, its lines, and what follows from them."""

import numbers
from collections.abc import Callable, Sequence
from typing import TypeVar, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sketchtex_rt import _core
from sketchtex_rt._core import SaliencyMethod, SketchtexError
from sketchtex_rt.arrays import Floats, Pixels
from sketchtex_rt.image.decode import MAX_PIXELS, ImageSource, decode
from sketchtex_rt.photo_sketch.methods import (
    DEEP,
    NATIVE_METHODS,
    SALIENCY_METHODS,
    SKETCH_METHODS,
    check_method,
)
from sketchtex_rt.threads import stream_map

Result = TypeVar("Result")
Batch = list[ImageSource] | tuple[ImageSource, ...]

# In grey levels of the map: where the subject starts, and the ramp over which a cut-out fades in.
_MASK_LEVEL, _RAMP = 112, 32


def _read(image: ImageSource, max_side: int | None) -> Pixels:
    if max_side is not None and not (isinstance(max_side, numbers.Integral) and max_side >= 1):
        raise SketchtexError("max_side must be a whole number of pixels, 1 or more.")
    plain = isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.size > 0
    if isinstance(image, np.ndarray) and plain and image.ndim > 1 and image.shape[2:] in ((), (3,)):
        pixels = np.ascontiguousarray(image)  # Decoding would take as long as the map does.
    else:
        pixels = decode(image, max_side or MAX_PIXELS)
    if max_side is None or max(pixels.shape[:2]) <= max_side:
        return pixels
    picture = Image.fromarray(pixels)
    picture.thumbnail((max_side, max_side))
    return np.asarray(picture)


class Subject:
    """One photo, analysed once. Every result has the size of `pixels`, the upright photo.

    `alone` says that no other thread is working, so that `deep` may use all CPUs.
    """

    def __init__(
        self,
        image: ImageSource,
        method: str = "markov",
        *,
        max_side: int | None = None,
        alone: bool = True,
    ) -> None:
        check_method(method, SKETCH_METHODS)
        self.method, self.pixels = method, _read(image, max_side)
        self.size = self.pixels.shape[1], self.pixels.shape[0]
        self._chain = SaliencyMethod.SUN if method == "sun" else SaliencyMethod.MARKOV
        self._alone = alone
        # Not cached_property: before Python 3.12, all threads would share its lock.
        self._stages: tuple[_core.Superpixels, Sequence[NDArray[np.float64]]] | None = None
        self._map: Pixels | None = None
        self._lines: _core.Lines | None = None

    def stages(self) -> tuple[_core.Superpixels, Sequence[NDArray[np.float64]]]:
        """The superpixels, and each one's value after each of four steps."""
        if self._stages is None:
            superpixels = _core.Superpixels(self.pixels)
            if self.method == DEEP:
                from sketchtex_rt.photo_sketch.deep import deep_stages

                self._stages = superpixels, deep_stages(self.pixels, superpixels, self._alone)
            else:
                self._stages = superpixels, superpixels.stages(self._chain)
        return self._stages

    def _small_map(self) -> NDArray[np.float64]:
        superpixels, values = self.stages()
        return values[-1][superpixels.labels]

    def map(self) -> Pixels:
        """Saliency in grey levels."""
        if self._map is None:
            if self.method == DEEP:
                self._map = _core.map_to_pixels(self._small_map(), *self.size)
            else:
                self._map = _core.saliency(self.pixels, self._chain)
        return self._map

    def _traced(self) -> _core.Lines:
        if self._lines is None:
            if self.method == DEEP:
                self._lines = _core.Lines.of_subject(self.pixels, self._small_map())
            else:
                self._lines = _core.Lines(self.pixels, NATIVE_METHODS[self.method])
        return self._lines

    def mask(self) -> NDArray[np.bool_]:
        return self.map() >= _MASK_LEVEL

    def cut_out(self) -> Pixels:
        """RGBA: the photo, transparent outside the mask."""
        alpha = np.interp(np.arange(256), _MASK_LEVEL + np.array([-_RAMP, _RAMP]) / 2, [0, 255])
        picture = Image.fromarray(self.pixels).convert("RGBA")
        picture.putalpha(Image.fromarray(self.map()).point(alpha.round().astype(int).tolist()))
        return np.asarray(picture)

    def sketch(self) -> Pixels:
        """Black lines on white."""
        return self._traced().picture()

    def strokes(self) -> list[Floats]:
        """Those lines, each as [points, 2] of x and y."""
        return self._traced().strokes()

    def svg(self) -> str:
        paths = "".join(
            f'<path d="M{" ".join(f"{x:.1f},{y:.1f}" for x, y in stroke.tolist())}"/>\n'
            for stroke in self.strokes()
        )
        width, height = self.size
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}">\n<rect width="100%" height="100%" fill="#fff"/>\n'
            f'<g fill="none" stroke="#000" stroke-width="{self._traced().pen:.2f}" '
            f'stroke-linecap="round" stroke-linejoin="round">\n{paths}</g>\n</svg>\n'
        )


def _each(
    images: ImageSource | Batch,
    method: str,
    max_side: int | None,
    result: Callable[[Subject], Result],
) -> Result | list[Result]:
    if isinstance(images, np.ndarray) and images.ndim == 4:
        images = list(images)
    if not isinstance(images, list | tuple):
        return result(Subject(images, method, max_side=max_side))
    alone = len(images) == 1
    return list(
        stream_map(lambda one: result(Subject(one, method, max_side=max_side, alone=alone)), images)
    )


@overload
def saliency(image: ImageSource, method: str = ..., *, max_side: int | None = ...) -> Floats: ...
@overload
def saliency(image: Batch, method: str = ..., *, max_side: int | None = ...) -> list[Floats]: ...
def saliency(
    image: ImageSource | Batch, method: str = "markov", *, max_side: int | None = None
) -> Floats | list[Floats]:
    """[height, width], from 0 for the background to 1 for the subject. A list gives a list.

    A photo with a side over `max_side` is reduced to that first.
    """
    check_method(method, SALIENCY_METHODS)
    return _each(image, method, max_side, lambda one: np.divide(one.map(), 255, dtype=np.float32))


@overload
def pseudo_sketch(
    image: ImageSource, method: str = ..., *, max_side: int | None = ...
) -> Pixels: ...
@overload
def pseudo_sketch(
    image: Batch, method: str = ..., *, max_side: int | None = ...
) -> list[Pixels]: ...
def pseudo_sketch(
    image: ImageSource | Batch, method: str = "markov", *, max_side: int | None = None
) -> Pixels | list[Pixels]:
    """[height, width] bytes: the subject in black lines on white. A list gives a list.

    A photo with a side over `max_side` is reduced to that first.
    """
    check_method(method, SKETCH_METHODS)
    return _each(image, method, max_side, Subject.sketch)
