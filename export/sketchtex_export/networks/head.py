"""The trained part of a compact model: a trunk's pooled features to three small layers."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from sketchtex_rt.model.manifest import Layer, Manifest

# Sketches of classes that training never saw need `subject`; `motif` alone would mistake them for
# the classes that it did see.
LAYER_NAMES = ("subject", "surface", "motif")
_BASIS = 512
_HIDDEN = 512
TILING_RANK = 192


def head_layers(widths: tuple[int, ...]) -> tuple[Layer, ...]:
    return tuple(Layer(*pair) for pair in zip(LAYER_NAMES, widths, strict=True))


def _unit(layer: Tensor) -> Tensor:
    return layer / ((layer * layer).sum(dim=1, keepdim=True).sqrt() + 1e-6)


class Head(nn.Module):
    """Features are centred on the mean sketch or the mean photo, and projected.

    subject: the trunk's summary, with what varies within a class damped.
    surface: likewise, from the summary and the mean patch at each tapped depth.
    motif:   more of that projection, plus a learnt correction.

    `tiling` predicts the features of a drawing tiled from those of its page, to save encoding it.
    """

    means: Tensor  # photos, then sketches
    subject_basis: Tensor
    basis: Tensor

    def __init__(self, features: int, summary: int, widths: tuple[int, ...], tiling: bool) -> None:
        super().__init__()
        self.widths = widths
        self.register_buffer("means", torch.zeros(2, features))
        self.register_buffer("subject_basis", torch.zeros(summary, widths[0]))
        self.register_buffer("basis", torch.zeros(features, _BASIS))
        last = nn.Linear(_HIDDEN, widths[2])
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.correction = nn.Sequential(
            nn.Dropout(0.2), nn.Linear(_BASIS + 1, _HIDDEN), nn.GELU(), nn.Dropout(0.2), last
        )
        self.tiling = None
        if tiling:
            self.tiling = nn.Sequential(
                nn.Linear(features, TILING_RANK), nn.Linear(TILING_RANK, features)
            ).requires_grad_(False)

    def views(self, features: Tensor) -> Tensor:
        """[images, 2, features], as drawn and tiled. The second may give way to a prediction."""
        pages = features[:, 0]
        return torch.stack([pages, self.tiling(pages)], dim=1) if self.tiling else features

    def centred(self, features: Tensor, is_sketch: Tensor) -> Tensor:
        return features - self.means[0] - is_sketch * (self.means[1] - self.means[0])

    def motif(self, projected: Tensor, is_sketch: Tensor) -> Tensor:
        correction = self.correction(torch.cat([projected, 4 * is_sketch], dim=1))
        return projected[:, : self.widths[2]] + correction

    def layers(self, features: Tensor, is_sketch: Tensor) -> list[Tensor]:
        centred = self.centred(features, is_sketch)
        projected = centred @ self.basis
        subject = centred[:, : len(self.subject_basis)] @ self.subject_basis
        return [subject, projected[:, : self.widths[1]], self.motif(projected, is_sketch)]

    def forward(
        self, features: Tensor, is_sketch: Tensor, tile_share: Tensor | None = None
    ) -> list[Tensor]:
        """`is_sketch`, of 0 and 1, and `tile_share`, for a head with `tiling`, are [images, 1]."""
        if tile_share is None:
            return self.layers(features, is_sketch)
        both = self.views(features[:, None]).flatten(0, 1)
        shares = torch.stack([1 - tile_share, tile_share], dim=1)
        return [
            (shares * _unit(layer).reshape(-1, 2, layer.shape[1])).sum(dim=1)
            for layer in self.layers(both, is_sketch.expand(-1, 2).reshape(-1, 1))
        ]

    @classmethod
    def from_onnx(cls, path: Path, manifest: Manifest) -> "Head":
        state = {
            tensor.name.removesuffix(".half"): torch.tensor(onnx.numpy_helper.to_array(tensor))
            for tensor in onnx.load(path).graph.initializer
        }
        widths = tuple(layer.channels for layer in manifest.layers)
        head = cls(
            len(state["basis"]),
            len(state["subject_basis"]),
            widths,
            manifest.preparation.tile_in_head,
        )
        head.load_state_dict({name: state[name] for name in head.state_dict()})
        return head.eval()
