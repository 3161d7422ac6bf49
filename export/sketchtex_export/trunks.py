"""The trunks that models are built on, and their export."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from sketchtex_export import to_onnx
from sketchtex_export.networks import alexnet
from sketchtex_export.networks.int8 import quantise_blocks
from sketchtex_export.networks.patches import Patches
from sketchtex_export.networks.vit import Dinov2, Siglip, VisionTransformer
from sketchtex_rt._core import Drawing
from sketchtex_rt.model.manifest import TRUNK, TRUNK_INT8, Preparation, Weights
from sketchtex_rt.model.views import photo_view
from sketchtex_rt.model.weights import fetch
from sketchtex_rt.photo_sketch import deep
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

ALEXNET_PREPARATION = Preparation(alexnet.INPUT_SIZE, pen=6)


def _example(preparation: Preparation) -> Tensor:
    return torch.zeros(2, preparation.size, preparation.size, 3, dtype=torch.uint8)


@dataclass(frozen=True)
class HubTrunk:
    network: type[Dinov2] | type[Siglip]
    weights: Weights
    preparation: Preparation
    taps: tuple[int, ...]
    # Layers that int8 harms most.
    float_layers: tuple[str, ...]
    # Whether the MLPs' hidden values are so uneven that evening them out is worth its time.
    smooth_hidden: bool = False

    def load(self) -> tuple[VisionTransformer, dict[Tensor, str]]:
        """The network, and the publisher's name for each of its parameters."""
        with safe_open(fetch(self.weights), "pt") as file:
            keys = [key for key in file.keys() if not key.startswith("text_model.")]  # noqa: SIM118
            tensors = {key: nn.Parameter(file.get_tensor(key), False) for key in keys}
        network = self.network(tensors, self.preparation.size, self.taps).eval()
        return network, {tensor: key for key, tensor in tensors.items()}

    def export(self, folder: Path, patches: bool = False) -> None:
        """Writes the float graph and the int8 one, both with the weights left out."""
        network, published = self.load()
        module: nn.Module = network
        outputs, example = ["features"], _example(self.preparation)
        if patches:
            assert isinstance(network, Dinov2)
            module, outputs = Patches(network), ["keys", "attention"]

        def write(name: str) -> None:
            # Optimising would fold the weights into new tensors, which the repo must not hold.
            graph = to_onnx.export(module, {"pixels": example}, outputs, optimise=False)
            keys = {own: published[value] for own, value in module.named_parameters()}
            to_onnx.point_into_safetensors(graph, keys, fetch(self.weights), self.weights.file)
            to_onnx.save(graph, folder / name)

        write(TRUNK)
        quantise_blocks(network, self._calibration(), self.float_layers, self.smooth_hidden)
        write(TRUNK_INT8)

    def _calibration(self) -> Tensor:
        rng, views = np.random.default_rng(0), []
        for motif in list(MOTIFS.values())[::2]:
            texture = np.asarray(render.texture(motif(rng), rng))
            sketch = np.asarray(render.sketch_of(motif(rng), rng, once=rng.random() < 0.5))
            views.append(photo_view(texture, self.preparation).pixels)
            views.append(Drawing(sketch, self.preparation.style).page())
        return torch.tensor(np.stack(views))


DINOV2_SMALL = HubTrunk(
    Dinov2,
    Weights(
        "timm/vit_small_patch14_dinov2.lvd142m",
        "4610ca143709d58a633b6397a74412c2c3842454",
        "model.safetensors",
        "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    ),
    # Full contrast upsets this trunk: dark grey on mid grey matches photos far better.
    Preparation(154, pen=1.7, tile_below=8, tile_share=0.5, ink=16, paper=144, tile_in_head=True),
    taps=(6, 9, 12),
    float_layers=("0.contract",),
)
SIGLIP_BASE = HubTrunk(
    Siglip,
    Weights(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "model.safetensors",
        "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    ),
    Preparation(224, pen=3.5, tile_below=8, tile_share=0.5),
    taps=(6, 9, 12),
    float_layers=("0.",),
    smooth_hidden=True,
)


def export_patches(folder: Path) -> None:
    """The graphs of the `deep` saliency method."""
    folder.mkdir(exist_ok=True)
    preparation = replace(DINOV2_SMALL.preparation, size=deep.INPUT_SIZE)
    replace(DINOV2_SMALL, preparation=preparation).export(folder, patches=True)


def export_alexnet(folder: Path, weights: Path | None) -> None:
    """Writes the graph with its weights in it."""
    example = _example(ALEXNET_PREPARATION)
    names = [layer.name for layer in alexnet.LAYERS]
    graph = to_onnx.export(alexnet.pretrained_alexnet(weights), {"pixels": example}, names)
    to_onnx.save(graph, folder / TRUNK)
