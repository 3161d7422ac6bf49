# The part of `_core` that csrc/python/saliency.cpp binds.

from collections.abc import Sequence
from enum import Enum
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sketchtex_rt.arrays import Floats, Pixels

_Doubles: TypeAlias = NDArray[np.float64]

class SaliencyMethod(Enum):
    MARKOV = 0
    SUN = 1

class SketchMethod(Enum):
    MARKOV = 0
    SUN = 1
    CANNY = 2
    SALIENCY_CANNY = 3

def saliency(pixels: Pixels, method: SaliencyMethod, /) -> Pixels: ...
def map_to_pixels(map: ArrayLike, width: int, height: int, /) -> Pixels: ...
def subject_stages(pixels: Pixels, map: ArrayLike, /) -> tuple[Floats, Floats]:
    """The map after Gabor, and the strength of the edges."""

def absorption_probabilities(
    nodes: int,
    starts: ArrayLike,
    ends: ArrayLike,
    weights: ArrayLike,
    absorbing: Sequence[int],
    /,
) -> _Doubles: ...
def rank_nodes(weights: ArrayLike, grip: ArrayLike, /) -> tuple[_Doubles, _Doubles]:
    """The first pass and the second; see csrc/saliency/ranking.h."""

class Superpixels:
    def __init__(self, pixels: Pixels, /) -> None: ...
    @property
    def labels(self) -> NDArray[np.uint16]: ...
    @property
    def colours(self) -> _Doubles: ...
    @property
    def on_border(self) -> _Doubles: ...
    def probabilities(self) -> _Doubles: ...
    def stages(self, method: SaliencyMethod, /) -> tuple[_Doubles, ...]: ...

class Lines:
    def __init__(self, pixels: Pixels, method: SketchMethod, /) -> None: ...
    @staticmethod
    def of_subject(pixels: Pixels, map: ArrayLike, /) -> Lines: ...
    @property
    def pen(self) -> float: ...
    def strokes(self) -> list[Floats]: ...
    def picture(self) -> Pixels: ...
