"""Work on all of an index's vectors: exporting them, and finding near-identical images."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Floats
from sketchtex_rt.files import replacing
from sketchtex_rt.hits import Item
from sketchtex_rt.index.directory import Place
from sketchtex_rt.index.groups import connected
from sketchtex_rt.index.index import Index
from sketchtex_rt.progress import Report
from sketchtex_rt.searching import Encoded, Searcher, SearchOptions

NEAR_IDENTICAL = 0.97
_SAME_COLOURS = 0.95  # The encoder all but ignores colour, and colourways are not duplicates.
_NEIGHBOURS = 10
_VALUES_AT_ONCE = 1 << 19


def _in_batches(searcher: Searcher, rows: list[int]) -> Iterator[tuple[int, Floats]]:
    step = max(8, _VALUES_AT_ONCE // searcher.model.layout.dimension)
    for first in range(0, len(rows), step):
        yield first, _core.stored_vectors(searcher.gallery, rows[first : first + step])


def _centre_rows(searcher: Searcher, items: list[Item]) -> list[int]:
    return [first for first, _ in _core.rows_of(searcher.gallery, [item.id for item in items])]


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
        for _, vectors in _in_batches(searcher, _centre_rows(searcher, items)):
            file.write((vectors[:, columns] * gains).tobytes())
        rows = [{"id": i.id, "path": i.path and str(i.path), "key": i.key} for i in items]
        names_draft.write_text(json.dumps(rows))
    return names


def find_duplicates(
    index: Index, min_score: float = NEAR_IDENTICAL, progress: Report | None = None
) -> list[list[Item]]:
    """Groups of copies, and of images that differ only by size, format or light retouching."""
    options = SearchOptions(_NEIGHBOURS, min_score=min_score)
    searcher, items = index.snapshot()
    copies = defaultdict(list)
    for item in items:
        copies[item.sha256].append(item)
    links = [[item.id for item in same] for same in copies.values() if len(same) > 1]
    distinct = [same[0] for same in copies.values()]
    among = [item.id for item in distinct] if links else None
    rows = _centre_rows(searcher, distinct)
    row_of = {item.id: row for item, row in zip(distinct, rows, strict=True)}
    colour = slice(index.model.layout.begin(len(index.model.manifest.layers)), None)

    def is_twin(vector: Floats, hit: _core.Hit) -> bool:
        row = [row_of[hit.id]]
        # A match with a smaller region says only that one image holds the other.
        whole = _core.stored_rows(searcher.gallery, row)[2][0] == hit.box
        other = _core.stored_vectors(searcher.gallery, row)[0]
        return whole and vector[colour] @ other[colour] >= min(_SAME_COLOURS, min_score)

    for first, vectors in _in_batches(searcher, rows):
        queries = [Encoded(vector[np.newaxis], False, False) for vector in vectors]
        found = searcher.find(queries, options, among)
        for item, vector, hits in zip(distinct[first:], vectors, found, strict=False):
            close = (hit for hit in hits if hit.score >= min_score - 1e-5 and hit.id != item.id)
            links += [[item.id, hit.id] for hit in close if is_twin(vector, hit)]
        if progress:
            progress(first + len(vectors), len(rows))
    by_id = {item.id: item for item in items}
    return [[by_id[item_id] for item_id in ids] for ids in connected(links)]
