"""What can be searched for, and how it becomes views for the encoder."""

import hashlib
import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Floats
from sketchtex_rt.gpu.arrays import is_on_gpu, on_host
from sketchtex_rt.hits import Hit, Item
from sketchtex_rt.image.decode import ImageSource, decode, read_source
from sketchtex_rt.model.manifest import Preparation
from sketchtex_rt.model.views import QUERY_SIDE, View

Kind = Literal["auto", "sketch", "photo"]  # in the order of the core's Kind
MAX_POINTS, ANGLES = _core.MAX_POINTS, _core.ANGLES


@dataclass(frozen=True)
class Strokes:
    """A drawing as pen strokes: each a list of [x, y] points, in any unit, with y downwards."""

    strokes: Sequence[ArrayLike]

    @classmethod
    def from_json(cls, content: bytes, name: str = "the strokes") -> "Strokes":
        try:
            return cls(json.loads(content))
        except (ValueError, RecursionError) as error:
            raise SketchtexError(f"Cannot read {name} as JSON: {error}.") from error

    def arrays(self, name: str) -> list[Floats]:
        try:
            arrays = [np.asarray(stroke, np.float32) for stroke in self.strokes]
            if any(a.size and (a.shape[1:] != (2,) or not np.isfinite(a).all()) for a in arrays):
                raise ValueError
        except (TypeError, ValueError, OverflowError) as error:
            raise SketchtexError(
                f"Cannot read {name} as strokes; give lists of [x, y] points, such as "
                "[[[0, 0], [5, 9]], [[3, 0], [8, 9]]]."
            ) from error
        return [array for array in arrays if array.size]


@dataclass(frozen=True)
class Features:
    """One image's feature maps, made by running the model's graphs yourself: an array for each
    layer, with no batch axis or with one of 1. Arrays on the GPU are read in place."""

    layers: Sequence[Any]
    is_sketch: bool = True


Source = ImageSource | Strokes | Item


@dataclass(frozen=True)
class Like:
    """One part of a query. A negative weight means less like it."""

    source: Source | Features
    weight: float = 1.0
    kind: Kind = "auto"


@dataclass(frozen=True)
class Part:
    """A prepared part: an image that the index holds, feature maps, or the views of each angle."""

    weight: float
    stored_id: int | None = None
    stored_box: Sequence[float] | None = None
    angles: Sequence[Sequence[View]] = ()
    features: Features | None = None
    content: Like | None = None  # the file by which `stored_id` was found

    @property
    def is_sketch(self) -> bool:
        if self.features is not None:
            return self.features.is_sketch
        return self.stored_id is None and self.angles[0][0].is_sketch


@dataclass(frozen=True)
class Prepared:
    """A query that is decoded and checked. Search it with the `any_angle` that it was made with."""

    parts: list[Part]


Query = Source | Features | Like | Sequence[Source | Features | Like] | Prepared


def check_kind(kind: str) -> None:
    if kind not in get_args(Kind):
        raise SketchtexError(f"A query cannot be '{kind}'; choose from auto, sketch, photo.")


def parts_of(query: Query, kind: Kind) -> list[Like]:
    listed: Sequence[Any] = query if isinstance(query, list | tuple) else [query]
    likes = (part if isinstance(part, Like) else Like(part) for part in listed)
    parts = [replace(like, kind=kind) if like.kind == "auto" else like for like in likes]
    if not all(math.isfinite(part.weight) for part in parts) or not any(
        p.weight > 0 for p in parts
    ):
        raise SketchtexError("A query needs finite weights, and at least one part above zero.")
    return parts


def prepare(
    like: Like,
    preparation: Preparation,
    any_angle: bool = False,
    find_content: Callable[[bytes], int | None] = lambda _: None,
    index: Path | None = None,
) -> Part:
    """`find_content` gives the id of a gallery file by its hash; such a file is no sketch. An id
    means something only in its own `index`, so another's item is taken by its picture."""
    check_kind(like.kind)
    source, name, kind = like.source, "the query", like.kind
    if isinstance(source, Item) and index is not None and source.index not in (index, Path()):
        source, kind = source.picture(preparation.size), "photo"
    if isinstance(source, Item):
        return Part(like.weight, source.id, source.box if isinstance(source, Hit) else None)
    if isinstance(source, Features):
        if any_angle:
            raise SketchtexError("Feature maps cannot be turned; search without any_angle.")
        return Part(like.weight, features=source)
    if is_on_gpu(source):
        source = on_host(source)  # Pictures are cleaned up and resized on the CPU.
    if isinstance(source, str | os.PathLike):
        name, source = str(source), read_source(source)
        if Path(name).suffix.lower() == ".json":
            source = Strokes.from_json(source, name)
    if isinstance(source, bytes) and kind != "sketch":
        stored_id = find_content(hashlib.sha256(source).digest())
        if stored_id is not None and not any_angle:
            return Part(like.weight, stored_id, content=replace(like, source=source))
        kind = kind if stored_id is None else "photo"

    if isinstance(source, Strokes):
        angles = _core.stroke_views(source.arrays(name), preparation, any_angle)
    else:
        # An array keeps every pixel, so that it gives the hits that it gives in C++.
        least_side = preparation.size if kind == "photo" else QUERY_SIDE
        pixels = decode(
            source,
            max(source.shape, default=1) if isinstance(source, np.ndarray) else least_side,
            name,
        )
        angles = _core.picture_views(pixels, preparation, get_args(Kind).index(kind), any_angle)
    if not angles:
        raise SketchtexError(
            f"Cannot search with {name}: it is blank; draw something, or search with it as a photo."
        )
    views, turns = [[View(*view) for view in angle] for angle in angles], ANGLES if any_angle else 1
    return Part(like.weight, angles=[views[turn * len(views) // turns] for turn in range(turns)])
