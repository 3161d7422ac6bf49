"""The perceptual space: Isomap on 1 - similarity."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.linalg import eigh
from scipy.spatial.distance import squareform

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.arrays import Doubles
from sketchtex_rt.study.geodesics import geodesics
from sketchtex_rt.study.similarity import MAX_ITEMS, Similarity

MAX_DIMENSIONS = 100
# Past the knee, further dimensions remove less residual variance than this each.
_LEAST_GAIN = 0.005
# At the smallest epsilon that works, a single pair carries every path between two clusters.
_HEADROOM = 1.2
_PAIRS_AT_ONCE = 1 << 15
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
    real = np.flatnonzero(spreads > 1e-6 * spreads[-1])[::-1]
    axes = axes[:, real] * np.sqrt(spreads[real])
    # An axis has no sign of its own; fix one, so that maps do not flip between machines.
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(real))])


def _residual_variances(paths: Doubles, coordinates: Doubles) -> Doubles:
    """1 - r^2 between geodesic and embedded distances."""
    size, axes = len(paths), coordinates.T.astype(np.float32, order="C")
    every_pair = squareform(paths, checks=False)
    mean, sums = every_pair.mean(), np.zeros((len(axes), 2))
    # A few rows at a time stay in cache through all the dimensions.
    step = max(1, _PAIRS_AT_ONCE // size)
    for top in range(0, size, step):
        rows, columns = slice(top, top + step), slice(top, size)
        upper = np.triu(np.ones_like(paths[rows, columns]), 1)
        weights = np.array([upper, upper * (paths[rows, columns] - mean)], np.float32)
        squares = np.zeros(upper.shape, np.float32)
        for dimension, axis in enumerate(axes):
            squares += (axis[rows, None] - axis[columns]) ** 2
            sums[dimension] += weights.reshape(2, -1) @ np.sqrt(squares).ravel()
    totals, products = sums.T
    # The axes are centred, so the sum of squared distances needs no pass over the pairs.
    spreads = size * (coordinates**2).sum(axis=0).cumsum() - totals**2 / len(every_pair)
    spreads = spreads.clip(1e-12) * every_pair.var() * len(every_pair)
    return (1 - products**2 / spreads).clip(0, 1)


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
    paths = geodesics(np.where(distances <= min(epsilon, 1), distances, np.inf))
    if np.ptp(squareform(paths, checks=False)) < 1e-6:
        raise SketchtexError("All the pairs are equally alike, so they span no space.")
    coordinates = _classical_scaling(paths)
    return Space(epsilon, coordinates, _residual_variances(paths, coordinates))
