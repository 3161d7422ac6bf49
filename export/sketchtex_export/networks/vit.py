"""DINOv2 and SigLIP as one vision transformer, built on their publishers' tensors."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchtex_export.networks.block import HEAD_WIDTH, Block, attend, class_attention
from sketchtex_export.networks.linear import Linear, Norm, standardised
from sketchtex_export.networks.pixels import IMAGENET, Normalise

Tensors = Mapping[str, nn.Parameter]


def _norm(tensors: Tensors, name: str) -> Norm:
    return Norm(tensors[f"{name}.weight"], tensors[f"{name}.bias"])


def _linear(tensors: Tensors, *names: str, gain: str = "", norm: str = "") -> Linear:
    weights, biases = ([tensors[f"{name}.{part}"] for name in names] for part in ("weight", "bias"))
    return Linear(
        weights, biases, tensors[gain] if gain else None, _norm(tensors, norm) if norm else None
    )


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
        self.rotation: nn.Module | None = None  # gives the matrix by which tokens are rotated
        self.grid = size // self.patch_weight.shape[-1]
        # Resizing is linear, so resizing the identity gives the matrix that resizes one axis.
        stored = int(self.table.shape[-2] ** 0.5)
        identity = torch.eye(stored)[None, None]
        matrix = functional.interpolate(
            identity, (self.grid, stored), mode="bicubic", antialias=True
        )
        self.register_buffer("resampler", matrix[0, 0])

    def rotated(self, x: Tensor) -> Tensor:
        return x @ self.rotation() if self.rotation else x

    def output(self, x: Tensor) -> Tensor:
        """Finishes the last norm, for standardised tokens or a mean of them."""
        return (x @ self.rotation().T if self.rotation else x) * self.norm.weight + self.norm.bias

    def embed(self, patches: Tensor) -> Tensor:
        """Adds positions, and any class token."""
        stored = self.resampler.shape[1]
        table = self.table.flatten(0, -2)[-stored * stored :]
        table = (self.resampler @ table.reshape(stored, -1)).reshape(self.grid, stored, -1)
        return patches + self.rotated((self.resampler @ table).flatten(0, 1) + self.patch_bias)

    def tokens(self, pixels: Tensor) -> Tensor:
        side = self.patch_weight.shape[-1]
        patches = self.normalise(pixels).reshape(-1, 3, self.grid, side, self.grid, side)
        patches = patches.permute(0, 2, 4, 1, 3, 5).reshape(-1, self.grid**2, 3 * side * side)
        return self.embed(patches @ self.rotated(self.patch_weight.flatten(1).T))


class Dinov2(VisionTransformer):
    def __init__(self, tensors: Tensors, size: int, taps: tuple[int, ...]) -> None:
        super().__init__(tensors, "patch_embed.proj", "pos_embed", size, taps)
        self.normalise = Normalise(*IMAGENET)
        self.class_token = tensors["cls_token"]
        self.norm = _norm(tensors, "norm")
        for at in (f"blocks.{i}" for i in range(max(taps))):
            layers = [
                _linear(tensors, f"{at}.attn.qkv", norm=f"{at}.norm1"),
                _linear(tensors, f"{at}.attn.proj", gain=f"{at}.ls1.gamma"),
                _linear(tensors, f"{at}.mlp.fc1", norm=f"{at}.norm2"),
                _linear(tensors, f"{at}.mlp.fc2", gain=f"{at}.ls2.gamma"),
            ]
            self.blocks.append(Block(layers, "none"))

    def embed(self, patches: Tensor) -> Tensor:
        first = self.rotated(self.class_token + self.table[:, :1]).expand(patches.shape[0], -1, -1)
        return torch.cat([first, super().embed(patches)], dim=1)

    def forward(self, pixels: Tensor) -> Tensor:
        *blocks, last = self.blocks
        assert isinstance(last, Block)
        x, tapped = self.tokens(pixels), []
        for depth, block in enumerate(blocks, 1):
            x = block(x)
            if depth in self.taps:
                tapped.append(standardised(x)[:, 1:])
        queries, keys, values = last.projections(x)
        # Patches count by their saliency, which sets an object apart from its background.
        weights = class_attention(queries, keys)[:, None]
        pooled = [(weights / weights.sum(-1, keepdim=True) @ patches)[:, 0] for patches in tapped]
        # The last block's mean is plain, and a third of the patches give it as well as all do.
        x = standardised(last.finish(x[:, ::3], attend(queries[:, ::3], keys, values)))
        return self.output(torch.stack([x[:, 0], *pooled, x[:, 1:].mean(1)], dim=1)).flatten(1)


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
            qkv = (f"{at}.self_attn.{part}_proj" for part in "qkv")
            layers = [
                _linear(tensors, *qkv, norm=f"{at}.layer_norm1"),
                _linear(tensors, f"{at}.self_attn.out_proj"),
                _linear(tensors, f"{at}.mlp.fc1", norm=f"{at}.layer_norm2"),
                _linear(tensors, f"{at}.mlp.fc2"),
            ]
            self.blocks.append(Block(layers, "tanh"))
        self.probe = tensors["head.probe"]
        self.pool_weight = tensors["head.attention.in_proj_weight"]
        self.pool_bias = tensors["head.attention.in_proj_bias"]
        self.pool_project = _linear(tensors, "head.attention.out_proj")
        self.pool_expand = _linear(tensors, "head.mlp.fc1", norm="head.layernorm")
        self.pool_contract = _linear(tensors, "head.mlp.fc2")

    def forward(self, pixels: Tensor) -> Tensor:
        x, pooled = self.tokens(pixels), []
        for depth, block in enumerate(self.blocks, 1):
            x = block(x)
            if depth in self.taps:
                pooled.append(self.output(standardised(x).mean(1)))
        return torch.cat([self.summarise(self.output(standardised(x))), *pooled], dim=1)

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
        hidden = functional.gelu(self.pool_expand(x), approximate="tanh")
        return x + self.pool_contract(hidden)
