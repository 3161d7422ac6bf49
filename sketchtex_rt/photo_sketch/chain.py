"""The absorbing-chain solver by itself."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError


def absorption_probabilities(weights: ArrayLike, absorbing: ArrayLike) -> NDArray[np.float64]:
    """[nodes, absorbing]: the chance that a walk from each node ends at each absorbing node.

    `weights` is a square array or SciPy sparse matrix: a walk leaves node i for node j in
    proportion to weights[i, j]. `absorbing` lists node numbers, or has a boolean for each node.
    """
    sparse: Any = getattr(weights, "tocoo", None)
    try:
        matrix: Any = sparse() if sparse else np.asarray(weights)
        chosen = np.asarray(absorbing)
    except ValueError as error:
        raise SketchtexError("The rows of the weights must all have one length.") from error
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise SketchtexError("The weights must be a square matrix of real numbers.")
    nodes = matrix.shape[0]
    if chosen.dtype == bool and chosen.shape == (nodes,):
        chosen = np.flatnonzero(chosen)
    if chosen.ndim != 1 or (chosen.size and (chosen.dtype.kind not in "iu" or chosen.min() < 0)):
        raise SketchtexError("List the absorbing nodes by number, from 0, or give a flag for each.")
    if sparse:
        starts, ends, values = matrix.row, matrix.col, matrix.data
    else:
        starts, ends = np.nonzero(matrix)
        values = matrix[starts, ends]
    return _core.absorption_probabilities(nodes, starts, ends, values, chosen.tolist())
