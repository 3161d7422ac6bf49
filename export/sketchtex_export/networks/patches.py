"""A vision transformer's view of each patch, for saliency."""

from torch import Tensor, nn

from sketchtex_export.networks.block import Block, class_attention
from sketchtex_export.networks.vit import Dinov2


class Patches(nn.Module):
    """[images, size, size, 3] bytes in; out, the last block's keys [images, patches, width], and
    the class token's attention [images, patches].

    Keys tell a subject from its ground better than that block's output does, and cost less.
    """

    def __init__(self, trunk: Dinov2) -> None:
        super().__init__()
        self.trunk = trunk

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        *blocks, last = self.trunk.blocks
        assert isinstance(last, Block)
        x = self.trunk.tokens(pixels)
        for block in blocks:
            x = block(x)
        queries, keys, _ = last.projections(x)
        return keys[:, 1:], class_attention(queries, keys)
