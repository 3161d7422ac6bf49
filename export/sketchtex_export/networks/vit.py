"""DINOv2 and SigLIP as one vision transformer, built on their publishers' tensors."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchtex_export.networks.linear import Linear, Norm
from sketchtex_export.networks.pixels import IMAGENET, Normalise

Tensors = Mapping[str, nn.Parameter]
HEAD_WIDTH = 64


def _linear(tensors: Tensors, *names: str, gain: nn.Parameter | None = None) -> Linear:
    weights, biases = ([tensors[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
    return Linear(weights, biases, gain)


def _norm(tensors: Tensors, name: str) -> Norm:
    return Norm(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Each is [images, tokens, width]."""
    heads = query.shape[-1] // HEAD_WIDTH
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            (query, key, value),
            {"num_heads": heads},
            dtype=query.dtype,
            shape=query.shape,
            version=1,
        )
    q, k, v = (x.unflatten(-1, (heads, HEAD_WIDTH)).transpose(1, 2) for x in (query, key, value))
    return functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)


def class_attention(queries: Tensor, keys: Tensor) -> Tensor:
    """[images, patches]: how much the first token attends to each of the others, over all heads."""
    logits = (queries[:, :1] * keys).unflatten(-1, (-1, HEAD_WIDTH)).sum(-1) / HEAD_WIDTH**0.5
    return logits.softmax(dim=1)[:, 1:].mean(-1)


class Block(nn.Module):
    def __init__(
        self,
        norms: list[Norm],
        linears: list[Linear],
        gelu: Literal["none", "tanh"],
    ) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = norms
        self.qkv, self.project, self.expand, self.contract = linears
        self.gelu = gelu

    def projections(self, x: Tensor) -> list[Tensor]:
        """Queries, keys and values."""
        qkv, width = self.qkv(x, self.attention_norm), x.shape[-1]
        return [qkv[..., i * width : (i + 1) * width] for i in range(3)]

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(x, *self.projections(x))

    def finish(self, x: Tensor, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """`x` and `query` may be only some of the tokens."""
        x = x + self.project(_attend(query, key, value))
        hidden = functional.gelu(self.expand(x, self.mlp_norm), approximate=self.gelu)
        return x + self.contract(hidden)


class VisionTransformer(nn.Module):
    """[images, size, size, 3] bytes in; pooled features out, end to end in one vector.

    The last token summary comes first. A mean of the patches after each block in `taps` follows.
    """

    resampler: Tensor
    normalise: Normalise
    norm: Norm

    def __init__(
        self, tensors: Tensors, patches: str, table: str, size: int, taps: tuple[int, ...]
    ) -> None:
        super().__init__()
        self.patch_weight, self.patch_bias = (tensors[f"{patches}.{p}"] for p in ("weight", "bias"))
        self.table = tensors[table]
        self.taps = taps
        self.blocks = nn.ModuleList()
        self.grid = size // self.patch_weight.shape[-1]
        # Resizing is linear, so resizing the identity gives the matrix that resizes one axis.
        stored = int(self.table.shape[-2] ** 0.5)
        identity = torch.eye(stored)[None, None]
        matrix = functional.interpolate(
            identity, (self.grid, stored), mode="bicubic", antialias=True
        )
        self.register_buffer("resampler", matrix[0, 0])

    def embed(self, patches: Tensor) -> Tensor:
        """Adds positions, and any class token."""
        stored = self.resampler.shape[1]
        table = self.table.flatten(0, -2)[-stored * stored :]
        table = (self.resampler @ table.reshape(stored, -1)).reshape(self.grid, stored, -1)
        return patches + (self.resampler @ table).flatten(0, 1)

    def tokens(self, pixels: Tensor) -> Tensor:
        side = self.patch_weight.shape[-1]
        patches = self.normalise(pixels).reshape(-1, 3, self.grid, side, self.grid, side)
        patches = patches.permute(0, 2, 4, 1, 3, 5).reshape(-1, self.grid**2, 3 * side * side)
        return self.embed(patches @ self.patch_weight.flatten(1).T + self.patch_bias)


class Dinov2(VisionTransformer):
    def __init__(self, tensors: Tensors, size: int, taps: tuple[int, ...]) -> None:
        super().__init__(tensors, "patch_embed.proj", "pos_embed", size, taps)
        self.normalise = Normalise(*IMAGENET)
        self.class_token = tensors["cls_token"]
        self.norm = _norm(tensors, "norm")
        for at in (f"blocks.{i}" for i in range(max(taps))):
            linears = [
                _linear(tensors, f"{at}.attn.qkv"),
                _linear(tensors, f"{at}.attn.proj", gain=tensors[f"{at}.ls1.gamma"]),
                _linear(tensors, f"{at}.mlp.fc1"),
                _linear(tensors, f"{at}.mlp.fc2", gain=tensors[f"{at}.ls2.gamma"]),
            ]
            self.blocks.append(
                Block(
                    [_norm(tensors, f"{at}.norm{i}") for i in (1, 2)],
                    linears,
                    "none",
                )
            )

    def embed(self, patches: Tensor) -> Tensor:
        first = (self.class_token + self.table[:, :1]).expand(patches.shape[0], -1, -1)
        return torch.cat([first, super().embed(patches)], dim=1)

    def forward(self, pixels: Tensor) -> Tensor:
        *blocks, last = self.blocks
        assert isinstance(last, Block)
        x, tapped = self.tokens(pixels), []
        for depth, block in enumerate(blocks, 1):
            x = block(x)
            if depth in self.taps:
                tapped.append(self.norm(x)[:, 1:])
        queries, keys, values = last.projections(x)
        # Patches count by their saliency, which sets an object apart from its background.
        weights = class_attention(queries, keys)[:, None]
        pooled = [(weights / weights.sum(-1, keepdim=True) @ patches)[:, 0] for patches in tapped]
        # The last block's mean is plain, and a third of the patches give it as well as all do.
        x = self.norm(last.finish(x[:, ::3], queries[:, ::3], keys, values))
        return torch.cat([x[:, 0], *pooled, x[:, 1:].mean(1)], dim=1)


class Siglip(VisionTransformer):
    def __init__(self, tensors: Tensors, size: int, taps: tuple[int, ...]) -> None:
        tensors = {name.removeprefix("vision_model."): value for name, value in tensors.items()}
        super().__init__(
            tensors,
            "embeddings.patch_embedding",
            "embeddings.position_embedding.weight",
            size,
            taps,
        )
        self.normalise = Normalise((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
        self.norm = _norm(tensors, "post_layernorm")
        for at in (f"encoder.layers.{i}" for i in range(max(taps))):
            qkv = _linear(tensors, *(f"{at}.self_attn.{part}_proj" for part in "qkv"))
            names = ("self_attn.out_proj", "mlp.fc1", "mlp.fc2")
            self.blocks.append(
                Block(
                    [_norm(tensors, f"{at}.layer_norm{i}") for i in (1, 2)],
                    [qkv, *(_linear(tensors, f"{at}.{name}") for name in names)],
                    "tanh",
                )
            )
        self.probe = tensors["head.probe"]
        self.pool_weight = tensors["head.attention.in_proj_weight"]
        self.pool_bias = tensors["head.attention.in_proj_bias"]
        self.pool_project = _linear(tensors, "head.attention.out_proj")
        self.pool_norm = _norm(tensors, "head.layernorm")
        self.pool_expand = _linear(tensors, "head.mlp.fc1")
        self.pool_contract = _linear(tensors, "head.mlp.fc2")

    def forward(self, pixels: Tensor) -> Tensor:
        x, pooled = self.tokens(pixels), []
        for depth, block in enumerate(self.blocks, 1):
            x = block(x)
            if depth in self.taps:
                pooled.append(self.norm(x).mean(1))
        return torch.cat([self.summarise(self.norm(x)), *pooled], dim=1)

    def summarise(self, tokens: Tensor) -> Tensor:
        """Attention pooling. With one fixed query, the keys and values need not be formed."""
        width = tokens.shape[-1]
        weights = self.pool_weight.reshape(3, -1, HEAD_WIDTH, width)
        biases = self.pool_bias.reshape(3, -1, HEAD_WIDTH)
        query = (weights[0] * self.probe).sum(-1) + biases[0]
        directions = (query[:, :, None] * weights[1]).sum(1) / HEAD_WIDTH**0.5
        attended = (tokens @ directions.T).transpose(1, 2).softmax(-1) @ tokens
        values = (attended.transpose(0, 1) @ weights[2].transpose(1, 2)).transpose(0, 1) + biases[2]
        x = self.pool_project(values.flatten(1))
        hidden = functional.gelu(self.pool_expand(x, self.pool_norm), approximate="tanh")
        return x + self.pool_contract(hidden)


@torch.no_grad()
def quantise_blocks(
    trunk: VisionTransformer, pixels: Tensor, float_layers: tuple[str, ...]
) -> None:
    """Calibrates on `pixels`, and switches the blocks' linear layers to int8 for export.

    Layers whose names start with one of `float_layers` stay as they are.
    """
    seen: dict[Linear, Tensor] = {}

    def record(layer: Linear, arguments: tuple[Any, ...]) -> None:
        x, *norm = arguments
        inputs = norm[0](x) if norm else x
        seen[layer] = inputs.flatten(0, -2).square().mean(0).sqrt()

    hooks = [
        layer.register_forward_pre_hook(record)
        for name, layer in trunk.blocks.named_modules()
        if isinstance(layer, Linear) and not name.startswith(float_layers)
    ]
    trunk(pixels)
    for hook in hooks:
        hook.remove()
    for layer, spread in seen.items():
        layer.use_int8(spread)
    for norm in trunk.blocks.modules():
        if isinstance(norm, Norm):
            norm.feeds_int8 = True
