"""The pseudo-sketch model: histograms of stroke direction, with nothing trained."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchtex_rt.model.manifest import Layer

INPUT_SIZE = 160
_SIDE = INPUT_SIZE // 2
_CELLS, _BINS = 8, 8
LAYERS = tuple(Layer(name, _BINS * _CELLS**2) for name in ("as_drawn", "mirrored"))


def _gaussian_rows(count: int, sigma: float) -> Tensor:
    """[count, _SIDE]: the weights of evenly spaced means along one axis."""
    centres = (torch.arange(count) + 0.5) * _SIDE / count - 0.5
    weights = (-((centres[:, None] - torch.arange(_SIDE)) ** 2) / (2 * sigma**2)).exp()
    return weights / weights.sum(dim=1, keepdim=True)


class Hog(nn.Module):
    """[images, size, size, 3] bytes of black on white in; [images, bins x cells x cells] out.

    Cells overlap and bins are soft, since a sketch's strokes lie only roughly where a photo's do.
    """

    kernels: Tensor
    doubled_angles: Tensor
    pooling: Tensor

    def __init__(self) -> None:
        super().__init__()
        across = torch.tensor([[-1.0, 0, 1], [-4, 0, 4], [-1, 0, 1]]) / 6
        self.register_buffer("kernels", torch.stack([across, across.T])[:, None])
        angles = torch.arange(_BINS)[:, None, None] * 2 * math.pi / _BINS
        self.register_buffer("doubled_angles", torch.stack([angles.cos(), angles.sin()]))
        self.register_buffer("pooling", _gaussian_rows(_CELLS, 0.6 * _SIDE / _CELLS))

    def forward(self, pixels: Tensor) -> Tensor:
        ink = functional.avg_pool2d(1 - pixels[:, None, :, :, 0].float() / 255, 2)
        slopes = functional.conv2d(ink, self.kernels, padding=1)
        x, y = slopes[:, :1], slopes[:, 1:]  # `split` would export as a node that CUDA lacks.
        energy = x * x + y * y + 1e-8
        cosines, sines = self.doubled_angles
        shares = ((x * x - y * y) / energy * cosines + 2 * x * y / energy * sines).relu()
        for _ in range(3):  # The eighth power; Pow is far slower.
            shares = shares * shares
        cells = self.pooling @ (shares * energy.sqrt()) @ self.pooling.T
        lengths = cells.square().sum(dim=1, keepdim=True).sqrt()
        cells = cells / (lengths + 0.5 * lengths.mean(dim=(2, 3), keepdim=True) + 1e-6)
        # Centred, so that dense scribble does not match everything.
        means = 0.7 * cells.mean(dim=1, keepdim=True) + 0.3 * cells.mean((1, 2, 3), keepdim=True)
        # The offset gives a blank page a direction, so that such a photo finds itself.
        return (cells - means + 1e-6).flatten(1)


class BothWays(nn.Module):
    """A photo's features twice; a sketch's, and those of its mirror image."""

    mirror: Tensor

    def __init__(self) -> None:
        super().__init__()
        places = torch.arange(LAYERS[0].channels).reshape(_BINS, _CELLS, _CELLS)
        self.register_buffer("mirror", places.flip(0, 2).roll(1, 0).flatten())

    def forward(self, features: Tensor, is_sketch: Tensor) -> tuple[Tensor, Tensor]:
        mirrored = features.index_select(1, self.mirror)
        return features.clone(), features + is_sketch * (mirrored - features)


class BetterWay(nn.Module):
    """In SimNet's place: [pairs, 2] cosines in, and the larger out."""

    def forward(self, cosines: Tensor) -> Tensor:
        return torch.maximum(cosines[:, 0], cosines[:, 1])
