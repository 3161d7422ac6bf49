"""A trunk's features for a collection, computed once and then cached."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sketchtex_export.data.examples import Collection
from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.files import replacing, sha256_of
from sketchtex_rt.image.decode import UnreadableImageError
from sketchtex_rt.model.locate import cache_folder
from sketchtex_rt.model.manifest import Preparation
from sketchtex_rt.model.trunk import Trunk
from sketchtex_rt.model.views import photo_view, sketch_views
from sketchtex_rt.progress import progress_bar
from sketchtex_rt.threads import stream_map

Arrays = TypeVar("Arrays")
_log = logging.getLogger("sketchtex")
# Part of the cache's key. Raise it when generating, tracing or preparing pictures changes.
_RECIPE = 1


@dataclass(frozen=True)
class Features:
    """A row for each usable example."""

    numbers: NDArray[np.int64]  # its place in the collection
    complexity: Floats  # 0 for a photo
    # [rows, 2, width]: a pooled trunk's output for the page, and for the tiling if there is one.
    # For a trunk with no head: [rows, dimension] 8-bit codes of the blended views, with `scales`.
    values: np.ndarray
    scales: Floats


def cache_file(collection: Collection, trunk: Trunk, preparation: Preparation) -> Path:
    parts = (collection.name, collection.identity, collection.seed, len(collection.examples))
    key = repr((_RECIPE, *parts, sha256_of(trunk.graph), preparation))
    return cache_folder() / "features" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.npz"


def features_of(
    collection: Collection, trunk: Trunk, preparation: Preparation, layout: _core.Layout | None
) -> Features:
    """`layout` is for a trunk whose outputs are the model's layers."""
    if layout is None:  # Both views are kept, whatever their shares.
        preparation = replace(preparation, tile_share=1.0)
    path = cache_file(collection, trunk, preparation)
    return cached(path, Features, lambda: _compute(collection, trunk, preparation, layout))


def cached(path: Path, kind: Callable[..., Arrays], compute: Callable[[], Arrays]) -> Arrays:
    """`kind` is a dataclass of arrays."""
    if path.is_file():
        with np.load(path) as stored:
            return kind(**stored)
    found = compute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        np.savez(draft, **vars(found))
    return found


def _compute(
    collection: Collection, trunk: Trunk, preparation: Preparation, layout: _core.Layout | None
) -> Features:
    def encode(number: int) -> tuple[int, float, np.ndarray, Floats] | None:
        try:
            picture = collection.picture(number)
        except UnreadableImageError as error:
            _log.warning("Left out of training. %s", error)
            return None
        complexity = 0.0
        if collection.is_sketch:
            drawing = _core.Drawing(picture, preparation.style)
            if drawing.blank:
                return None
            views, complexity = sketch_views(drawing, preparation), drawing.complexity()
        else:
            views = [photo_view(picture, preparation)]
        outputs = [trunk.features(view.pixels, alone=False) for view in views]
        if layout is None:
            both = np.vstack([outputs[0][0], outputs[-1][0]])
            return number, complexity, both, np.zeros(0, np.float32)
        vectors = np.vstack([layout.unit_vectors(maps) for maps in outputs])
        codes, scales = layout.quantise(layout.blend(vectors, [view.share for view in views]))
        return number, complexity, codes[0], scales[0]

    rows = []
    with progress_bar(f"Encoding {collection.name}") as report:
        for done, row in enumerate(stream_map(encode, range(len(collection.examples))), 1):
            rows += [row] if row else []
            report(done, len(collection.examples))
    if not rows:
        raise _core.SketchtexError(f"None of the {collection.name} can be used for training.")
    numbers, complexity, values, scales = zip(*rows, strict=True)
    return Features(
        np.array(numbers), np.array(complexity, np.float32), np.stack(values), np.stack(scales)
    )
