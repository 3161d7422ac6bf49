"""A vision transformer's blocks in int8, for export. They cannot run in PyTorch.

The tokens pass from block to block rotated, which spreads their few outsize channels over all of
them. Rotations, norms' weights and smoothing fold into the layers' weights as the graph is bound.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from sketchtex_export.networks.block import HEAD_WIDTH, Block
from sketchtex_export.networks.linear import EPSILON, Linear, standardised
from sketchtex_export.networks.vit import VisionTransformer

# AVX2 adds two products of a byte and a weight in 16 bits; 2 * 255 * 64 still fits.
_WEIGHT_RANGE = 64


class Rotation(nn.Module):
    """Its rows are shifts of one. It keeps a token's mean, so it commutes with `standardised`."""

    row: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        spectrum = torch.fft.rfft(torch.randn(width, generator=torch.Generator().manual_seed(0)))
        spectrum[0] = 1
        self.register_buffer("row", torch.fft.irfft(spectrum.sgn()))

    def forward(self) -> Tensor:
        width = len(self.row)
        return self.row.expand(width + 1, width).reshape(width, width + 1)[:, :width]


def _node(name: str, inputs: tuple[Tensor | None, ...], width: int, **attributes: Any) -> Tensor:
    """An operator that turns tokens into as many tokens of this width."""
    assert inputs[0] is not None
    shape, version = (*inputs[0].shape[:-1], width), 1 if "::" in name else 20
    return torch.onnx.ops.symbolic(
        name, inputs, attributes, dtype=torch.float32, shape=shape, version=version
    )


class RotatedLinear(nn.Module):
    """A layer with a norm reads the rotated tokens, and one without adds to them.

    `mean` is that of its inputs, or None to stay in float. They are divided by any `smoothing`:
    here, if it `divides_inputs`, or else at no cost by the layer before, as its `next_smoothing`.
    """

    mean: Tensor | None
    smoothing: Tensor | None
    next_smoothing: Tensor | None

    def __init__(self, layer: Linear, rotation: Callable[[], Tensor], mean: Tensor | None) -> None:
        super().__init__()
        self.layer, self.rotation = layer, rotation
        self.divides_inputs = False
        self.register_buffer("mean", None if mean is None else mean.half())
        self.register_buffer("smoothing", None)
        self.register_buffer("next_smoothing", None)

    def smooth(self, spread: Tensor) -> None:
        """Shares each input channel's spread equally between it and the weights that it meets."""
        weights = self.layer.stacked()[0].square().mean(0).sqrt().clamp(min=1e-5)
        self.smoothing = ((spread + 1e-3) / weights).sqrt().half()

    def _folded(self) -> tuple[Tensor, Tensor, Tensor | None]:
        weight, bias = self.layer.stacked()
        rotation, mean = self.rotation(), None if self.mean is None else self.mean.float()
        if norm := self.layer.norm:
            weight, bias = (weight * norm.weight) @ rotation, bias + weight @ norm.bias
            mean = None if mean is None else mean @ rotation
        else:
            weight, bias = rotation.T @ weight, bias @ rotation
        if self.smoothing is not None:
            weight = weight * self.smoothing.float()
            mean = None if mean is None else mean / self.smoothing.float()
        if self.next_smoothing is not None:
            divisors = self.next_smoothing.float()
            divisors = torch.cat([torch.ones(len(bias) - len(divisors)), divisors])
            weight, bias = weight / divisors[:, None], bias / divisors
        return weight, bias, mean

    def _coded(self) -> tuple[Tensor, Tensor, Tensor]:
        """Codes, their scales, and a bias that undoes their rounding for the mean input."""
        weight, bias, mean = self._folded()
        assert mean is not None
        scale = weight.abs().amax(1, keepdim=True) / _WEIGHT_RANGE + 1e-12
        codes = (weight / scale).round()
        return codes.to(torch.int8).T, scale[:, 0], bias + (weight - codes * scale) @ mean

    def _input(self, x: Tensor) -> Tensor:
        if self.divides_inputs and self.smoothing is not None:
            return x * self.smoothing.float().reciprocal()
        if self.layer.norm is None:
            return x
        # Rounding to int8 magnifies a last-bit difference into a visible one. ONNX Runtime's
        # LayerNormalization has changed between releases, and its InstanceNormalization has not.
        inputs = (x, torch.ones(x.shape[1]), torch.zeros(x.shape[1]))
        return _node("InstanceNormalization", inputs, x.shape[-1], epsilon=EPSILON)

    def forward(self, x: Tensor) -> Tensor:
        if self.mean is None:
            weight, bias, _ = self._folded()
            return self._input(x) @ weight.T + bias
        codes, scale, bias = self._coded()
        inputs = (self._input(x), codes, scale, None, bias)
        return _node("com.microsoft::DynamicQuantizeMatMul", inputs, len(scale))

    def attended(self, x: Tensor) -> Tensor:
        """Attention among its queries, keys and values, in one operator."""
        codes, scale, bias = self._coded()
        coded, step, zero = torch.onnx.ops.symbolic_multi_out(
            "DynamicQuantizeLinear",
            (self._input(x),),
            dtypes=(torch.uint8, torch.float32, torch.uint8),
            shapes=(x.shape, (), ()),
            version=20,
        )
        inputs, width = (coded, codes, bias, step, scale, None, zero), x.shape[-1]
        return _node("com.microsoft::QAttention", inputs, width, num_heads=width // HEAD_WIDTH)


class Int8Block(Block):
    qkv: RotatedLinear

    def attended(self, x: Tensor) -> Tensor:
        return super().attended(x) if self.qkv.mean is None else self.qkv.attended(x)


def _inputs_seen(trunk: VisionTransformer, pixels: Tensor) -> dict[nn.Module, Tensor]:
    """For each of the blocks' layers, the mean and the root mean square of each input channel."""
    seen: dict[nn.Module, Tensor] = {}

    def record(layer: Linear, arguments: tuple[Tensor]) -> None:
        inputs = (standardised(*arguments) if layer.norm else arguments[0]).flatten(0, -2)
        seen[layer] = torch.stack([inputs.mean(0), inputs.square().mean(0).sqrt()])

    layers = (layer for layer in trunk.blocks.modules() if isinstance(layer, Linear))
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    trunk(pixels)
    for hook in hooks:
        hook.remove()
    return seen


@torch.no_grad()
def quantise_blocks(
    trunk: VisionTransformer, pixels: Tensor, float_layers: tuple[str, ...], smooth_hidden: bool
) -> None:
    """Calibrates on `pixels`. Layers whose names start with one of `float_layers` stay in float."""
    seen = _inputs_seen(trunk, pixels)
    trunk.rotation = rotation = Rotation(len(trunk.patch_bias))
    for depth, block in enumerate(trunk.blocks):
        assert isinstance(block, Block)
        qkv, project, expand, contract = (
            RotatedLinear(
                layer, rotation, None if name.startswith(float_layers) else seen[layer][0]
            )
            for name, layer in block.named_modules(prefix=str(depth))
            if isinstance(layer, Linear)
        )
        project.smooth(seen[project.layer][1])
        qkv.next_smoothing = project.smoothing
        if smooth_hidden:
            contract.smooth(seen[contract.layer][1])
            contract.divides_inputs = True
        trunk.blocks[depth] = Int8Block([qkv, project, expand, contract], block.gelu)
