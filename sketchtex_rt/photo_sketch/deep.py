"""The high-quality mode: the same solver, with DINOv2's patch features as node descriptors."""

import threading

import numpy as np
from numpy.typing import NDArray

from sketchtex_rt import _core
from sketchtex_rt.arrays import Doubles, Floats, Pixels
from sketchtex_rt.model.locate import DEFAULT_MODEL, PATCHES, SHIPPED
from sketchtex_rt.model.manifest import Manifest
from sketchtex_rt.model.trunk import Trunk
from sketchtex_rt.photo_sketch.chain import absorption_probabilities

INPUT_SIZE = 308
# weight = exp(-sum of sharpness * distance / largest distance)
_FEATURE_SHARPNESS, _COLOUR_SHARPNESS = 13.0, 3.2

_trunks: list[Trunk] = []
_lock = threading.Lock()


def patch_trunk() -> Trunk:
    with _lock:
        if not _trunks:
            folder = SHIPPED / DEFAULT_MODEL
            _trunks.append(Trunk(folder / PATCHES, Manifest.read(folder).weights))
        return _trunks[0]


def _pooling(labels: NDArray[np.uint16], grid: int) -> Floats:
    """[superpixels, patches]: each one's mean of the patches, interpolated bilinearly."""

    def axis(length: int) -> list[tuple[np.ndarray, np.ndarray]]:
        places = np.clip((np.arange(length) + 0.5) * grid / length - 0.5, 0, grid - 1)
        before = np.minimum(places.astype(int), grid - 2)
        return [(before, before + 1 - places), (before + 1, places - before)]

    count, starts = int(labels.max()) + 1, labels.astype(int) * grid * grid
    shares = sum(
        np.bincount(
            (starts + rows[:, None] * grid + columns).ravel(),
            np.outer(row_shares, column_shares).ravel(),
            count * grid * grid,
        )
        for rows, row_shares in axis(labels.shape[0])
        for columns, column_shares in axis(labels.shape[1])
    )
    table = np.reshape(shares, (count, -1)).astype(np.float32)
    return table / table.sum(axis=1, keepdims=True)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _relative_distances(vectors: Doubles) -> Doubles:
    # Unlike a matrix product, einsum starts no BLAS threads, which would spin against the trunk's.
    dots = np.einsum("ic,jc->ij", vectors, vectors)
    distances = np.sqrt(np.maximum(0, dots.diagonal() + dots.diagonal()[:, None] - 2 * dots))
    return distances / (distances.max() + 1e-12)


def _settled(weights: Doubles, values: Doubles) -> Doubles:
    """A third chain, which evens out like nodes: each also steps to a subject and to a ground."""
    count = len(values)
    graph = np.zeros((count + 2, count + 2))
    graph[:count, :count] = weights
    np.fill_diagonal(graph, 0)
    graph[:count, count:] = graph.sum(axis=1)[:count, None] * np.c_[values, 1 - values] ** 2
    subject = absorption_probabilities(graph, [count, count + 1])[:count, 0]
    return (subject - subject.min()) / (np.ptp(subject) + 1e-12)


def deep_stages(pixels: Pixels, superpixels: _core.Superpixels, alone: bool) -> tuple[Doubles, ...]:
    """Each superpixel's saliency after each step, like `Superpixels.stages`."""
    colours = superpixels.colours
    if np.ptp(colours, axis=0).max() < 0.01:
        return (np.zeros(len(colours)),) * 4
    whole = _core.encoder_input(pixels, (0, 0, pixels.shape[1], pixels.shape[0]), INPUT_SIZE)
    keys, attention = (output[0] for output in patch_trunk().features(whole, alone))
    pooling = _pooling(superpixels.labels, round(len(keys) ** 0.5))
    features = _unit(np.einsum("ip,pc->ic", pooling, _unit(keys)))
    # Every pair is joined: like features mean the same thing, however far apart they lie.
    weights = np.exp(
        -_FEATURE_SHARPNESS * _relative_distances(features)
        - _COLOUR_SHARPNESS * _relative_distances(colours)
    )
    # Where the trunk attends to the border, the subject probably reaches it; it absorbs less there.
    attended, border = np.einsum("ip,p->i", pooling, attention), superpixels.on_border
    grip = border / (1 + attended / np.median(attended[border > 0])) ** 2
    first, second = _core.rank_nodes(weights, grip)
    settled = _settled(weights, second)
    return first, second, settled, np.where(settled <= 0.5, 2 * settled**2, settled)
