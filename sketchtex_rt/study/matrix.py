"""From observers' sorts to similarities: between items, classes and the observers themselves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchtex_rt.arrays import Doubles
from sketchtex_rt.study.similarity import Similarity
from sketchtex_rt.study.sorts import Sort

_SCORES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Consensus:
    similarity: Similarity  # each pair's mean score, over the observers who saw both items
    votes: NDArray[np.int32]  # how many those were
    # Correlations of scores, over the pairs that both sides saw; NaN where there is none.
    agreement: Similarity  # between each two observers
    with_the_rest: Doubles  # between each observer and the mean of the others


def _correlation(sums: Doubles) -> Doubles:
    """From the sums of 1, x, y, xx, yy and xy."""
    count, x, y, xx, yy, xy = sums
    spreads = np.array([count * xx - x * x, count * yy - y * y])
    spreads[spreads <= 1e-12 * count * count] = np.nan
    return ((count * xy - x * y) / np.sqrt(spreads.prod(axis=0))).clip(-1, 1)


def consensus(sorts: Sequence[Sort], items: Sequence[str]) -> Consensus:
    # An unseen item is in group -1, which finds the padding.
    groups = np.array([[sort.group_of.get(item, -1) for item in items] for sort in sorts])
    tables = [np.pad(sort.between, (0, 1)) for sort in sorts]
    size, observers = len(items), len(sorts)
    mean, votes = np.ones((size, size)), np.zeros((size, size), np.int32)
    sums, squares, products = np.zeros((3, observers, observers))
    rest_sums = np.zeros((6, observers))
    saw = groups >= 0
    complete = saw.all()

    # A few rows at a time, so that memory does not grow with observers times pairs.
    step = max(1, _SCORES_AT_ONCE // (observers * size))
    for first in range(0, size - 1, step):
        a, b = np.nonzero(np.arange(first, min(first + step, size))[:, None] < np.arange(size))
        a += first
        scores = np.stack(
            [
                t.take(g[a] * len(t) % t.size + g[b] % len(t))
                for t, g in zip(tables, groups, strict=True)
            ]
        )
        seen = (saw[:, a] & saw[:, b]).astype(np.float64)
        total, count, squared = scores.sum(axis=0), seen.sum(axis=0), scores * scores
        mean[a, b] = mean[b, a] = total / np.where(count > 0, count, np.nan)
        votes[a, b] = votes[b, a] = count
        products += scores @ scores.T
        for into, values in ((sums, scores), (squares, squared)):
            into += values.sum(axis=1, keepdims=True) if complete else values @ seen.T
        shared = (count > 1).astype(np.float64)
        rest = (total - scores) * seen / np.maximum(count - 1, 1)
        terms = (seen, scores, rest, squared, rest * rest, scores * rest)
        rest_sums += [term @ shared for term in terms]

    np.fill_diagonal(votes, saw.sum(axis=0))
    common = saw.astype(np.float64) @ saw.T
    pairs = common * (common - 1) / 2
    agreement = _correlation(np.array([pairs, sums, sums.T, squares, squares.T, products]))
    np.fill_diagonal(agreement, 1)
    return Consensus(
        Similarity(items, mean),
        votes,
        Similarity([sort.observer for sort in sorts], agreement),
        _correlation(rest_sums),
    )


def class_matrix(similarity: Similarity, classes: Sequence[str]) -> Similarity:
    """The mean over known pairs of two different items. `classes` has one for each item."""
    names, numbers = np.unique(classes, return_inverse=True)
    members = np.eye(len(names))[numbers]
    known = ~np.isnan(similarity.values) & ~np.eye(len(classes), dtype=bool)
    totals = members.T @ np.where(known, similarity.values, 0) @ members
    counts = members.T @ known @ members
    return Similarity(names.tolist(), totals / np.where(counts > 0, counts, np.nan))
