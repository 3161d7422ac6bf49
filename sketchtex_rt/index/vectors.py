"""Reading an index's vectors back, and exporting them."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Floats
from sketchtex_rt.files import replacing
from sketchtex_rt.index.directory import Place
from sketchtex_rt.index.index import Index
from sketchtex_rt.searching import Searcher

_VALUES_AT_ONCE = 1 << 19


def centre_vectors(searcher: Searcher, ids: list[int]) -> Iterator[Floats]:
    """Of each item's centre square, in batches."""
    rows = [first for first, _ in _core.rows_of(searcher.gallery, ids)]
    step = max(8, _VALUES_AT_ONCE // searcher.model.layout.dimension)
    for first in range(0, len(rows), step):
        yield _core.stored_vectors(searcher.gallery, rows[first : first + step])


def export_vectors(index: Index, path: Place) -> Path:
    """Writes float32 [images, values] as .npy, and returns the .json that names its rows.

    A row has unit length, and the dot product of two is their score in a search by photo.
    """
    path = Path(path)
    if path.suffix != ".npy":
        raise SketchtexError(f"Cannot write vectors to {path}; end its name in .npy.")
    if not path.parent.is_dir():
        raise SketchtexError(f"Cannot write {path}: there is no folder {path.parent}.")
    searcher, items = index.snapshot()
    manifest, layout = index.model.manifest, index.model.layout
    sizes = [layer.channels * layer.positions for layer in manifest.layers]
    columns = np.concatenate([layout.begin(n) + np.arange(size) for n, size in enumerate(sizes)])
    shares = np.divide(
        manifest.scoring.photo_weights, [layer.positions for layer in manifest.layers]
    )
    gains = np.repeat(np.sqrt(shares), sizes).astype("<f4")
    names = path.with_suffix(".paths.json")
    with replacing(names) as names_draft, replacing(path) as draft, draft.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (len(items), len(columns))}
        np.lib.format.write_array_header_1_0(file, header)
        for vectors in centre_vectors(searcher, [item.id for item in items]):
            file.write((vectors[:, columns] * gains).tobytes())
        rows = [{"id": i.id, "path": i.path and str(i.path), "key": i.key} for i in items]
        names_draft.write_text(json.dumps(rows))
    return names
