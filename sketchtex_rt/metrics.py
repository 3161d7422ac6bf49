"""Retrieval measures. Each takes [queries, ranks] flags: the hit at that rank is relevant."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
RECALLS = np.linspace(0, 1, 11)


def _precisions(relevant: Flags) -> NDArray[np.float64]:
    return relevant.cumsum(axis=1) / np.arange(1, relevant.shape[1] + 1)


def precision_at(relevant: Flags, k: int) -> NDArray[np.float64]:
    """In a gallery smaller than k, the share of the whole gallery."""
    return relevant[:, :k].mean(axis=1)


def average_precision(relevant: Flags, answers: NDArray[np.int64]) -> NDArray[np.float64]:
    """`answers` counts each query's relevant images, whether ranked or not."""
    return (_precisions(relevant) * relevant).sum(axis=1) / answers


def precision_at_recalls(relevant: Flags, answers: NDArray[np.int64]) -> NDArray[np.float64]:
    """[queries, 11]: the best precision at each tenth of recall or beyond."""
    precisions, recalls = _precisions(relevant), relevant.cumsum(axis=1) / answers[:, None]
    return np.stack([(precisions * (recalls >= r - 1e-9)).max(axis=1) for r in RECALLS], axis=1)
