"""Near-identical images: those that differ only by size, format or light retouching.

To the encoder, two photos of one building are nearly the same, and so are two colourways of a
print. People delete what is listed here, so vectors only propose pairs, and pixels decide.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Floats, Pixels
from sketchtex_rt.hits import Item
from sketchtex_rt.index.groups import connected
from sketchtex_rt.index.index import Index
from sketchtex_rt.index.vectors import centre_vectors
from sketchtex_rt.progress import Report
from sketchtex_rt.searching import Encoded, Searcher, SearchOptions
from sketchtex_rt.threads import stream_map

NEAR_IDENTICAL = 0.95
_NEIGHBOURS = 10
_SIDE = 48
# Mean differences, in grey levels.
_SAME_LIGHT, _SAME_TINT = 24, 4

_log = logging.getLogger("sketchtex")


class _Miniature(NamedTuple):
    pixels: Pixels  # [side, side, 3], of the whole image
    aspect: float

    def edges(self) -> Floats:
        grey = self.pixels.mean(axis=2, dtype=np.float32)
        return np.concatenate([np.diff(grey, axis=axis).ravel() for axis in (0, 1)])

    def matches(self, other: "_Miniature", least: float) -> bool:
        change = self.pixels.astype(np.float32) - other.pixels
        light = change.mean(axis=2, keepdims=True)
        a, b = self.edges(), other.edges()
        noise = 0.5 * a.size  # So that two flat images agree, whatever their grain.
        return bool(
            abs(self.aspect / other.aspect - 1) < 0.03
            and np.abs(light).mean() < _SAME_LIGHT
            and np.abs(change - light).mean() < _SAME_TINT
            and 2 * a @ b + noise >= least * (a @ a + b @ b + noise)
        )


def _miniature(item: Item) -> _Miniature | None:
    try:
        picture = Image.fromarray(item.picture(4 * _SIDE)).convert("RGB")
    except SketchtexError:
        return None
    return _Miniature(np.asarray(picture.resize((_SIDE, _SIDE))), picture.width / picture.height)


def _close_pairs(
    searcher: Searcher, ids: list[int], options: SearchOptions, progress: Report | None
) -> Iterator[tuple[int, int]]:
    done = 0
    for vectors in centre_vectors(searcher, ids):
        queries = [Encoded(vector[np.newaxis], False, False) for vector in vectors]
        for own, hits in zip(ids[done:], searcher.find(queries, options, ids), strict=False):
            close = (hit.id for hit in hits if hit.score >= (options.min_score or 0) - 1e-5)
            yield from ((min(own, other), max(own, other)) for other in close if other != own)
        done += len(vectors)
        if progress:
            progress(done, len(ids))


def find_duplicates(
    index: Index, min_score: float = NEAR_IDENTICAL, progress: Report | None = None
) -> list[list[Item]]:
    """Groups of copies and near-copies. Both vectors and edges must agree by `min_score`."""
    options = SearchOptions(_NEIGHBOURS, min_score=min_score)
    searcher, items = index.snapshot()
    by_id, copies = {item.id: item for item in items}, defaultdict(list)
    for item in items:
        copies[item.sha256].append(item.id)
    pairs = set(_close_pairs(searcher, [ids[0] for ids in copies.values()], options, progress))
    wanted = sorted({item_id for pair in pairs for item_id in pair})
    made = zip(wanted, stream_map(lambda item_id: _miniature(by_id[item_id]), wanted), strict=True)
    small = {item_id: miniature for item_id, miniature in made if miniature}
    if unread := len(wanted) - len(small):
        _log.warning("%s images could not be read, so their near-copies are not listed.", unread)
    twins = [
        (a, b)
        for a, b in pairs
        if a in small and b in small and small[a].matches(small[b], min_score)
    ]
    groups = connected([*twins, *(ids for ids in copies.values() if len(ids) > 1)])
    return [[by_id[item_id] for item_id in ids] for ids in groups]
