"""A linear layer over a publisher's tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

EPSILON = 1e-6


def standardised(x: Tensor) -> Tensor:
    """A layer norm, less its weight and bias."""
    return nn.functional.layer_norm(x, x.shape[-1:], eps=EPSILON)


class Norm(nn.Module):
    def __init__(self, weight: nn.Parameter, bias: nn.Parameter) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.layer_norm(x, self.weight.shape, self.weight, self.bias, EPSILON)


class Linear(nn.Module):
    """Applies any `norm`, then one or more stacked weight matrices, then any `gain`.

    Every step on the weights is traced into the graph, so that it needs only the publisher's file.
    """

    def __init__(
        self,
        weights: Sequence[nn.Parameter],
        biases: Sequence[nn.Parameter],
        gain: nn.Parameter | None = None,
        norm: Norm | None = None,
    ) -> None:
        super().__init__()
        self.gain, self.norm = gain, norm
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(biases)

    def stacked(self) -> tuple[Tensor, Tensor]:
        weight, bias = torch.cat(list(self.weights)), torch.cat(list(self.biases))
        if self.gain is None:
            return weight, bias
        return weight * self.gain[:, None], bias * self.gain

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.stacked()
        return (self.norm(x) if self.norm else x) @ weight.T + bias
