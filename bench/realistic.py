"""Any number of realistic `default` codes, made from those of real photos.

Each is a real photo's vector, turned part of the way towards a draw from the Gaussian that has the
photos' mean and covariance. The turn is such that two made from one photo are as alike as a real
photo and its nearest neighbour are.
"""

from collections.abc import Iterator

import numpy as np

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats


def _unit(layout: _core.Layout, vectors: Floats) -> Floats:
    spans = (slice(layout.begin(n), layout.begin(n + 1)) for n in range(layout.layers))
    return layout.unit_vectors([vectors[:, span] for span in spans])


def realistic_vectors(
    layout: _core.Layout, real: Floats, count: int, step: int
) -> Iterator[Floats]:
    rng, mean = np.random.default_rng(0), real.mean(axis=0)
    centred = real - mean
    lengths = np.linalg.norm(centred, axis=1)
    sample = rng.choice(len(real), min(len(real), 1000), replace=False)
    cosines = centred[sample] @ centred.T / lengths[sample, np.newaxis] / lengths
    nearest = np.median(np.partition(cosines, -2)[:, -2])
    variances, axes = np.linalg.eigh(np.cov(centred.T))
    spread = (axes * np.sqrt((1 - nearest) * variances.clip(min=0))).T.astype(np.float32)
    for first in range(0, count, step):
        photos = centred[rng.integers(len(real), size=min(step, count - first))]
        noise = rng.standard_normal(photos.shape, np.float32) @ spread
        yield _unit(layout, mean + np.sqrt(nearest) * photos + noise)
