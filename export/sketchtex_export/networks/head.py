"""The trained part of a compact model: a trunk's pooled features to three small layers."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from sketchtex_rt.model.manifest import Layer

# Sketches of classes that training never saw need `subject`; `motif` alone would mistake them for
# the classes that it did see.
LAYER_NAMES = ("subject", "surface", "motif")
_BASIS = 512
_HIDDEN = 512


def head_layers(widths: tuple[int, ...]) -> tuple[Layer, ...]:
    return tuple(Layer(*pair) for pair in zip(LAYER_NAMES, widths, strict=True))


class Head(nn.Module):
    """Features are centred on the mean sketch or the mean photo, and projected.

    subject: the trunk's summary, with what varies within a class damped.
    surface: likewise, from the summary and the mean patch at each tapped depth.
    motif:   more of that projection, plus a learnt correction.
    """

    means: Tensor  # photos, then sketches
    subject_basis: Tensor
    basis: Tensor

    def __init__(self, features: int, summary: int, widths: tuple[int, ...]) -> None:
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

    def centred(self, features: Tensor, is_sketch: Tensor) -> Tensor:
        return features - self.means[0] - is_sketch * (self.means[1] - self.means[0])

    def motif(self, projected: Tensor, is_sketch: Tensor) -> Tensor:
        correction = self.correction(torch.cat([projected, 4 * is_sketch], dim=1))
        return projected[:, : self.widths[2]] + correction

    def forward(self, features: Tensor, is_sketch: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`is_sketch` is [images, 1], of 0 and 1."""
        centred = self.centred(features, is_sketch)
        projected = centred @ self.basis
        subject = centred[:, : len(self.subject_basis)] @ self.subject_basis
        return subject, projected[:, : self.widths[1]], self.motif(projected, is_sketch)

    @classmethod
    def from_onnx(cls, path: Path, layers: tuple[Layer, ...]) -> "Head":
        state = {
            tensor.name.removesuffix(".half"): torch.tensor(onnx.numpy_helper.to_array(tensor))
            for tensor in onnx.load(path).graph.initializer
        }
        widths = tuple(layer.channels for layer in layers)
        head = cls(len(state["basis"]), len(state["subject_basis"]), widths)
        head.load_state_dict({name: state[name] for name in head.state_dict()})
        return head.eval()
