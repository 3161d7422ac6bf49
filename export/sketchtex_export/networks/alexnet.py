"""AlexNet's five convolutional layers, as the paper uses them."""

from pathlib import Path

import torch
import torchvision
from torch import Tensor, nn

from sketchtex_export.networks.pixels import IMAGENET, Normalise
from sketchtex_rt import SketchtexError
from sketchtex_rt.model.manifest import Layer

LAYERS = (
    Layer("conv1", 64, 55, 55),
    Layer("conv2", 192, 27, 27),
    Layer("conv3", 384, 13, 13),
    Layer("conv4", 256, 13, 13),
    Layer("conv5", 256, 13, 13),
)
INPUT_SIZE = 224


class AlexNetTrunk(nn.Module):
    """[images, 224, 224, 3] bytes in; the maps after each ReLU out."""

    def __init__(self) -> None:
        super().__init__()
        self.normalise = Normalise(*IMAGENET)
        self.features = torchvision.models.alexnet().features[:-1]

    def forward(self, pixels: Tensor) -> list[Tensor]:
        x = self.normalise(pixels)
        maps = []
        for module in self.features:
            x = module(x)
            if isinstance(module, nn.ReLU):
                maps.append(x)
        return maps


def pretrained_alexnet(weights: Path | None) -> AlexNetTrunk:
    """With torchvision's ImageNet weights: downloaded, or from a state dict with its keys."""
    trunk = AlexNetTrunk().eval()
    try:
        if weights is None:
            state = torchvision.models.AlexNet_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True)
        else:
            state = torch.load(weights, map_location="cpu", weights_only=True)
        trunk.features.load_state_dict(
            {key: state[f"features.{key}"] for key in trunk.features.state_dict()}
        )
    except Exception as error:  # The network, pickle and torch each have their own.
        source = weights or "torchvision's site"
        raise SketchtexError(
            f"Cannot get AlexNet's weights from {source} ({type(error).__name__}); pass --weights "
            "a state dict with torchvision's features.* keys."
        ) from error
    return trunk
