"""Judgements, from a user's similarity matrix or triplets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sketchtex_export.training.dataset import Judgements
from sketchtex_rt import SketchtexError
from sketchtex_rt.study.names import Names
from sketchtex_rt.study.similarity import read_similarity
from sketchtex_rt.study.tables import read_columns

_TRIPLET_COLUMNS = ("reference", "closer", "farther")
_MEGABYTES = 2000


def read_matrix(path: Path, items: Sequence[str]) -> Judgements:
    similarity = read_similarity(path, items, _MEGABYTES)
    order = np.argsort(similarity.names)
    matrix = similarity.values[np.ix_(order, order)]
    return Judgements(sorted(similarity.names), matrix.astype(np.float32))


def read_triplets(path: Path, items: Sequence[str]) -> Judgements:
    """A pair's similarity is then the share of its comparisons in which it was the closer."""
    lines, columns = read_columns(path, [_TRIPLET_COLUMNS], _MEGABYTES)
    find, named = Names(items).find, []
    for line, *row in zip(lines, *map(columns.__getitem__, _TRIPLET_COLUMNS), strict=True):
        where = f"Line {line} of {path}"
        reference, closer, farther = (find(name, where) for name in row)
        if closer == farther:
            raise SketchtexError(f"{where} has {closer} as both closer and farther.")
        named.append((reference, closer, farther))
    labels, numbers = np.unique(named, return_inverse=True)
    triplets = numbers.reshape(-1, 3)
    wins, losses = np.zeros((2, len(labels), len(labels)), np.float32)
    for counts, column in ((wins, 1), (losses, 2)):
        np.add.at(counts, (triplets[:, 0], triplets[:, column]), 1)
        counts += counts.T.copy()
    with np.errstate(invalid="ignore"):
        matrix = wins / (wins + losses)
    np.fill_diagonal(matrix, 1)
    return Judgements(labels.tolist(), matrix, triplets)
