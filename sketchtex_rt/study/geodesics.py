"""Shortest paths in a dense, undirected graph."""

from functools import partial

import numpy as np

from sketchtex_rt.arrays import Doubles, Floats
from sketchtex_rt.threads import stream_map

_PIVOTS = 64
_BLOCK = 1 << 16  # values that stay in cache while every pivot passes over them


def _relax(lengths: Floats, pivots: Floats, rows: slice) -> None:
    """From the diagonal rightwards."""
    block = lengths[rows, rows.start :].copy()
    detours = np.empty_like(block)
    for pivot in pivots:
        np.add(pivot[rows, None], pivot[rows.start :], out=detours)
        np.minimum(block, detours, out=block)
    lengths[rows, rows.start :] = block


def geodesics(edges: Doubles) -> Doubles:
    """Infinity marks a missing edge; 0 is a length like any other.

    Floyd and Warshall's method, on one triangle and in vectorised blocks. SciPy's is neither, and
    a graph of similarities is too dense for Dijkstra's.
    """
    lengths, size = edges.astype(np.float32), len(edges)
    blocks, top = [], 0
    while top < size:
        blocks.append(slice(top, top := top + max(1, min(_BLOCK // (size - top), size // 4))))
    for first in range(0, size, _PIVOTS):
        own = slice(first, first + _PIVOTS)
        pivots = np.minimum(lengths[own], lengths[:, own].T)
        for number, pivot in enumerate(pivots):
            np.minimum(pivots, pivots[:, first + number, None] + pivot, out=pivots)
        list((stream_map if size > 1000 else map)(partial(_relax, lengths, pivots), blocks))
    return np.minimum(lengths, lengths.T).astype(np.float64)
