"""The perceptual space: Isomap on 1 - similarity."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.linalg import eigh
from scipy.sparse.csgraph import csgraph_from_dense, shortest_path
from scipy.spatial.distance import pdist, squareform

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.study.similarity import MAX_ITEMS, Doubles, Similarity

MAX_DIMENSIONS = 100
# Past the knee, further dimensions remove less residual variance than this each.
_LEAST_GAIN = 0.005
# At the smallest epsilon that works, a single pair carries every path between two clusters.
_HEADROOM = 1.2
_UNKNOWN = 2.0  # beyond any distance


@dataclass(frozen=True)
class Space:
    epsilon: float
    coordinates: Doubles  # [items, dimensions], the widest axis first
    residual_variance: Doubles  # with the first 1, 2, ... dimensions

    @property
    def knee(self) -> int:
        cost = _LEAST_GAIN * np.arange(len(self.residual_variance))
        return int(np.argmin(self.residual_variance + cost)) + 1


def _smallest_epsilon(distances: Doubles) -> float:
    """To four decimals, so that it can be typed."""
    longest_step = linkage(squareform(distances, checks=False), "single")[-1, 2]
    if longest_step == _UNKNOWN:
        raise SketchtexError(
            "The items fall into sets that nobody compared with each other; analyse them apart."
        )
    return max(1, math.ceil(round(longest_step * 1e4, 6))) / 1e4


def _classical_scaling(distances: Doubles) -> Doubles:
    squares = distances**2
    means = squares.mean(axis=0)
    inner = (means + means[:, None] - means.mean() - squares) / 2
    size = len(inner)
    spreads, axes = eigh(inner, subset_by_index=(max(0, size - MAX_DIMENSIONS), size - 1))
    real = np.flatnonzero(spreads > 1e-9 * spreads[-1])[::-1]
    axes = axes[:, real] * np.sqrt(spreads[real])
    # An axis has no sign of its own; fix one, so that maps do not flip between machines.
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(real))])


def _residual_variances(geodesics: Doubles, coordinates: Doubles) -> Doubles:
    """1 - r^2 between geodesic and embedded distances."""
    target = squareform(geodesics, checks=False)
    target -= target.mean()
    squares, residuals = np.zeros_like(target), []
    for axis in coordinates.T:
        squares += pdist(axis[:, None], "sqeuclidean")
        embedded = np.sqrt(squares)
        embedded -= embedded.mean()
        spread = (embedded @ embedded) * (target @ target)
        residuals.append(1 - (embedded @ target) ** 2 / spread if spread else 1)
    return np.clip(residuals, 0, 1)


def isomap(similarity: Similarity, epsilon: float | None = None) -> Space:
    """Joins pairs up to `epsilon` apart; by default, a fifth more than joins all the items."""
    if not 3 <= (size := len(similarity.names)) <= MAX_ITEMS:
        raise SketchtexError(f"A space takes from 3 to {MAX_ITEMS:,} items, not {size:,}.")
    distances = np.nan_to_num(1 - similarity.values, nan=_UNKNOWN).round(10)
    smallest = _smallest_epsilon(distances)
    if epsilon is not None and not epsilon >= smallest:
        raise SketchtexError(
            f"An epsilon of {epsilon:g} splits the graph; the smallest that works is {smallest:g}."
        )
    epsilon = epsilon or min(1.0, math.ceil(100 * _HEADROOM * smallest) / 100)
    # Infinity marks the missing edges, since 0 is the length of some real ones.
    joined = np.where(distances <= min(epsilon, 1), distances, np.inf)
    geodesics = shortest_path(csgraph_from_dense(joined, null_value=np.inf))
    if np.ptp(squareform(geodesics, checks=False)) < 1e-9:
        raise SketchtexError("All the pairs are equally alike, so they span no space.")
    coordinates = _classical_scaling(geodesics)
    return Space(epsilon, coordinates, _residual_variances(geodesics, coordinates))
