"""Features that need no training. All start from the view that AlexNet gets."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from skimage.feature import hog, local_binary_pattern

from sketchtex_export.data.examples import Collection
from sketchtex_export.training.dataset import Rows
from sketchtex_export.training.features import cache_file, cached
from sketchtex_rt import Model, _core
from sketchtex_rt.arrays import Floats, Pixels
from sketchtex_rt.model.views import photo_view
from sketchtex_rt.progress import progress_bar
from sketchtex_rt.threads import stream_map

_SIDE = 112
_RECIPE = "descriptors-1"  # Raise it when any of them changes.


@dataclass(frozen=True)
class Descriptors:
    """A row for each picture. `hog` and `sift` classify sketches, and are empty for photos."""

    grey: Pixels
    gabor: Floats
    lbp: Floats
    alexnet: Floats
    hog: Floats
    sift: Pixels  # [pictures, points, 128]


@cache
def _gabor_kernels() -> list[list[np.ndarray]]:
    """An even and an odd one for each of six directions, with a wavelength of 4 pixels."""
    angles, phases = np.arange(6) * np.pi / 6, (0, np.pi / 2)
    pairs = [[cv2.getGaborKernel((13, 13), 2.24, a, 4, 1, p) for p in phases] for a in angles]
    return [[(kernel - kernel.mean()).astype(np.float32) for kernel in pair] for pair in pairs]


def gabor(grey: Pixels) -> Floats:
    """The mean and deviation of each response's magnitude: [4 octaves, 6 directions, 2], flat."""
    level, moments = np.asarray(grey / np.float32(255)), []
    for _ in range(4):
        for pair in _gabor_kernels():
            magnitude = np.hypot(*(cv2.filter2D(level, -1, kernel) for kernel in pair))
            moments += [magnitude.mean(), magnitude.std()]
        level = np.asarray(cv2.pyrDown(level))
    return np.array(moments, np.float32)


def lbp(grey: Pixels) -> Floats:
    """Square roots of the shares of the 59 uniform patterns, at three radii."""
    codes = [local_binary_pattern(grey, 8, radius, "nri_uniform") for radius in (1, 2, 4)]
    counts = [np.bincount(own.astype(int).ravel(), minlength=59) for own in codes]
    return np.sqrt(np.concatenate(counts) / grey.size).astype(np.float32)


def _pooled(maps: list[Floats]) -> Floats:
    """The root of each channel's mean, with every layer at unit length."""
    means = [np.sqrt(layer[0].mean(axis=(1, 2))) for layer in maps]
    return np.concatenate([own / (np.linalg.norm(own) + 1e-9) for own in means])


def _dense_sift(grey: Pixels) -> Pixels:
    """On a grid, since line drawings have few blobs for the detector to find."""
    steps = range(12, _SIDE - 8, 8)
    points = [cv2.KeyPoint(x, y, 4, 0) for y in steps for x in steps]
    return np.asarray(cv2.SIFT.create().compute(grey, points)[1], np.uint8)


def describe(collection: Collection, numbers: Rows, alexnet: Model) -> Descriptors:
    """Of the examples with these numbers; computed once, and then cached."""
    preparation = alexnet.manifest.preparation

    def one(number: int) -> tuple[np.ndarray, ...]:
        picture = collection.picture(number)
        if collection.is_sketch:
            view = _core.Drawing(picture, preparation.style).page()
        else:
            view = photo_view(picture, preparation).pixels
        small = cv2.resize(view, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        grey = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.uint8)
        pooled = _pooled(alexnet.trunk.features(view, alone=False))
        shape = np.zeros(0, np.float32), np.zeros(0, np.uint8)
        if collection.is_sketch:
            shape = hog(grey, 9, (16, 16), (2, 2)).astype(np.float32), _dense_sift(grey)
        return grey, gabor(grey), lbp(grey), pooled, *shape

    def compute() -> Descriptors:
        rows = []
        with progress_bar(f"Describing {collection.name}") as report:
            for row in stream_map(one, numbers.tolist()):
                rows.append(row)
                report(len(rows), len(numbers))
        return Descriptors(*(np.stack(column) for column in zip(*rows, strict=True)))

    path = cache_file(collection, alexnet.trunk, preparation)
    return cached(path.with_stem(f"{path.stem}-{_RECIPE}-{len(numbers)}"), Descriptors, compute)
