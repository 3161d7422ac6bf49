"""The paper's network from layer cosines to perceived similarity."""

from itertools import pairwise

import torch
from torch import Tensor, nn

HIDDEN_WIDTHS = (16, 64, 128, 64, 16)


class SimNet(nn.Module):
    """[pairs, layers] cosines in, [pairs] similarities out.

    Inputs are standardised first. That is an affine map, so the network can express no more than
    the paper's, but it trains in a fraction of the steps.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, layers: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(layers))
        self.register_buffer("deviation", torch.ones(layers))
        stack: list[nn.Module] = []
        for inputs, outputs in pairwise((layers, *HIDDEN_WIDTHS, 1)):
            stack += [nn.Linear(inputs, outputs), nn.ReLU()]
        self.stack = nn.Sequential(*stack[:-1])

    def forward(self, cosines: Tensor) -> Tensor:
        return self.stack((cosines - self.mean) / self.deviation).squeeze(-1)
