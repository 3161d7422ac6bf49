"""PCANet (Chan et al. 2015): two stages of PCA filters, then histograms of their signs."""

import torch
from sklearn.decomposition import PCA
from torch import Tensor
from torch.nn import functional

from sketchtex_rt.arrays import Floats, Pixels

_FILTERS, _PATCH = 8, 7
_SAMPLE = 128  # pictures that the filters are learnt from


def _learn(maps: Tensor) -> Tensor:
    patches = functional.unfold(maps, _PATCH, stride=_PATCH + 2).transpose(1, 2).flatten(0, 1)
    axes = PCA(_FILTERS, svd_solver="covariance_eigh").fit(patches - patches.mean(1, True))
    return torch.tensor(axes.components_, dtype=torch.float32).view(_FILTERS, 1, _PATCH, _PATCH)


def _filtered(maps: Tensor, filters: Tensor) -> Tensor:
    """Each response becomes a map of its own."""
    return functional.conv2d(maps, filters).flatten(0, 1)[:, None]


def _maps(greys: Pixels) -> Tensor:
    return torch.tensor(greys)[:, None] / 255


class PcaNet:
    def __init__(self, greys: Pixels) -> None:
        sample = _maps(greys[:: -(-len(greys) // _SAMPLE)])
        self._first = _learn(sample)
        self._second = _learn(_filtered(sample, self._first))

    def __call__(self, greys: Pixels) -> Floats:
        """Square roots of the shares of 256 codes, for each first-stage filter."""
        bits = 2.0 ** torch.arange(_FILTERS)
        offsets, rows = 256 * torch.arange(_FILTERS)[:, None], []
        for grey in greys:
            responses = functional.conv2d(_filtered(_maps(grey[None]), self._first), self._second)
            # On bare paper a response is only rounding, and its sign must not count.
            codes = (bits @ (responses > 1e-4).flatten(2).float()).long() + offsets
            rows.append(codes.flatten().bincount(minlength=256 * _FILTERS) / codes.shape[1])
        return torch.stack(rows).sqrt().numpy()
