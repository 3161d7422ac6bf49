"""The paper's scoring in plain PyTorch: slow, and here to be compared against."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


def layer_cosines(queries: Sequence[Tensor], gallery: Sequence[Tensor]) -> Tensor:
    """[queries, gallery, layers], from one [images, channels, height, width] tensor per layer."""
    layers = []
    for query_maps, gallery_maps in zip(queries, gallery, strict=True):
        rows = [
            torch.cosine_similarity(query[None], gallery_maps, dim=1).flatten(1).mean(dim=1)
            for query in query_maps
        ]
        layers.append(torch.stack(rows))
    return torch.stack(layers, dim=-1)


@torch.no_grad()
def score(
    trunk: nn.Module, simnet: nn.Module, sketches: Tensor, textures: Tensor
) -> tuple[Tensor, Tensor]:
    """The cosines, and the similarity of every sketch to every texture, from their pixels."""
    cosines = layer_cosines(trunk(sketches), trunk(textures))
    return cosines, simnet(cosines)
