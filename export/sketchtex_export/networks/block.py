"""One block of a transformer."""

from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

HEAD_WIDTH = 64


def attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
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
    def __init__(self, layers: Sequence[nn.Module], gelu: Literal["none", "tanh"]) -> None:
        super().__init__()
        self.qkv, self.project, self.expand, self.contract = layers
        self.gelu = gelu

    def projections(self, x: Tensor) -> list[Tensor]:
        """Queries, keys and values."""
        qkv, width = self.qkv(x), x.shape[-1]
        return [qkv[..., i * width : (i + 1) * width] for i in range(3)]

    def attended(self, x: Tensor) -> Tensor:
        return attend(*self.projections(x))

    def finish(self, x: Tensor, attended: Tensor) -> Tensor:
        """These may be only some of the tokens."""
        x = x + self.project(attended)
        return x + self.contract(functional.gelu(self.expand(x), approximate=self.gelu))

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(x, self.attended(x))
