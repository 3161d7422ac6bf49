"""A linear layer over a publisher's tensors, in float or in int8."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# AVX2 adds two products of a byte and a weight in 16 bits; 2 * 255 * 64 still fits.
_WEIGHT_RANGE = 64


class Linear(nn.Module):
    """Stacks one or more weight matrices, and scales each output by any `gain`.

    Every step on the weights is traced into the graph, so that it needs only the publisher's file.
    """

    smoothing: Tensor | None

    def __init__(
        self,
        weights: Sequence[nn.Parameter],
        biases: Sequence[nn.Parameter],
        gain: nn.Parameter | None = None,
    ) -> None:
        super().__init__()
        self.gain = gain
        self.weights = nn.ParameterList(weights)
        self.biases = nn.ParameterList(biases)
        self.register_buffer("smoothing", None)

    def _stacked(self) -> tuple[Tensor, Tensor]:
        weight, bias = torch.cat(list(self.weights)), torch.cat(list(self.biases))
        if self.gain is None:
            return weight, bias
        return weight * self.gain[:, None], bias * self.gain

    def use_int8(self, input_spread: Tensor) -> None:
        """Shares each input channel's spread equally between activations and weights."""
        weights = torch.cat(list(self.weights)).square().mean(0).sqrt().clamp(min=1e-5)
        self.smoothing = ((input_spread + 1e-3) / weights).sqrt().half()

    def forward(self, x: Tensor, norm: "Norm | None" = None) -> Tensor:
        """`norm` is applied first; the smoothing folds into it at no cost."""
        weight, bias = self._stacked()
        if self.smoothing is None:
            return (norm(x) if norm else x) @ weight.T + bias
        smoothing = self.smoothing.float()
        x = norm(x, smoothing) if norm else x * smoothing.reciprocal()
        weight = weight * smoothing
        scale = weight.abs().amax(1) / _WEIGHT_RANGE + 1e-12
        codes = (weight / scale[:, None]).round().to(torch.int8).T
        return torch.onnx.ops.symbolic(
            "com.microsoft::DynamicQuantizeMatMul",
            (x, codes, scale, None, bias),
            dtype=x.dtype,
            shape=(*x.shape[:-1], len(scale)),
            version=1,
        )


class Norm(nn.Module):
    def __init__(self, weight: nn.Parameter, bias: nn.Parameter) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias
        # Rounding to int8 magnifies a last-bit difference into a visible one. ONNX Runtime's
        # LayerNormalization has changed between releases, and its InstanceNormalization has not.
        self.feeds_int8 = False

    def forward(self, x: Tensor, divisor: Tensor | None = None) -> Tensor:
        weight, bias = (p if divisor is None else p / divisor for p in (self.weight, self.bias))
        if not self.feeds_int8:
            return nn.functional.layer_norm(x, weight.shape, weight, bias, 1e-6)
        inputs = (x, torch.ones(x.shape[1]), torch.zeros(x.shape[1]))
        plain = torch.onnx.ops.symbolic(
            "InstanceNormalization",
            inputs,
            {"epsilon": 1e-6},
            dtype=x.dtype,
            shape=x.shape,
            version=20,
        )
        return plain * weight + bias
