"""The paper's stacked sparse auto-encoder, as a compressor and as a predictor of similarity."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchtex_rt.arrays import Floats

SIZES = (1024, 512, 128, 48)
PREDICTOR_WIDTHS = (192, 96, 48, 48)  # between its input and its one output
_WEIGHT_DECAY, _SPARSITY_WEIGHT, _TARGET_ACTIVATION = 1e-11, 0.001, 0.1
_PRETRAINING_STEPS, _TUNING_STEPS = 250, 2500
_BATCH = 128
_ALIKE_SHARE = 0.3


def descend(
    parameters: Iterable[nn.Parameter], loss: Callable[[], Tensor], steps: int, rate: float
) -> None:
    optimiser = torch.optim.Adam(parameters, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps, pct_start=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()


class _Layer(nn.Module):
    """Sigmoid units. The input is centred and scaled first, or a deep stack would barely learn."""

    centre: Tensor

    def __init__(self, inputs: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", inputs.mean(dim=0))
        self.scale = 1 / (float(inputs.var(dim=0).mean().sqrt()) + 1e-9)
        self.linear = nn.Linear(inputs.shape[1], width)
        nn.init.constant_(self.linear.bias, np.log(_TARGET_ACTIVATION / (1 - _TARGET_ACTIVATION)))

    def standardised(self, x: Tensor) -> Tensor:
        return (x - self.centre) * self.scale

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(self.standardised(x)).sigmoid()


def _sparse_layer(inputs: Tensor, width: int) -> _Layer:
    layer, decoder = _Layer(inputs, width), nn.Linear(width, inputs.shape[1])
    target = torch.full((width,), _TARGET_ACTIVATION)

    def loss() -> Tensor:
        x = inputs[torch.randint(len(inputs), (_BATCH,))]
        codes = layer(x)
        rebuilt = decoder(4 * (codes - _TARGET_ACTIVATION))
        # Cross-entropy is the usual KL divergence, plus a constant.
        sparsity = functional.binary_cross_entropy(codes.mean(dim=0), target, reduction="sum")
        return functional.mse_loss(rebuilt, layer.standardised(x)) + _SPARSITY_WEIGHT * sparsity

    descend(
        [*layer.parameters(), *decoder.parameters()],
        loss,
        _PRETRAINING_STEPS,
        0.1 / inputs.shape[1] ** 0.5,
    )
    return layer


def stacked_encoder(inputs: Tensor, widths: Sequence[int]) -> nn.Sequential:
    """Each layer learns to rebuild the codes of the one before."""
    stack = nn.Sequential()
    for width in widths:
        stack.append(_sparse_layer(inputs, width))
        inputs = stack[-1](inputs).detach()
    return stack


def compressed(train: Floats, test: Floats) -> list[Floats]:
    """The test rows' codes at each of SIZES."""
    codes = [torch.tensor(test)]
    for layer in stacked_encoder(torch.tensor(train), SIZES):
        codes.append(layer(codes[-1]).detach())
    return [own.numpy() for own in codes[1:]]


class Predictor:
    """From a sketch's features joined with a photo's, to their similarity."""

    def __init__(self, sketches: Floats, photos: Floats, similarity: Floats) -> None:
        targets = torch.tensor(similarity).flatten()
        alike = targets.nan_to_num(0)
        # Alike pairs are rare, so they are drawn more often.
        known = ~targets.isnan()
        chances = _ALIKE_SHARE * alike / alike.sum() + (1 - _ALIKE_SHARE) * known / known.sum()
        ladder, a, b = chances.double().cumsum(0), torch.tensor(sketches), torch.tensor(photos)

        def draw(count: int) -> tuple[Tensor, Tensor]:
            pairs = torch.searchsorted(ladder, torch.rand(count).double() * ladder[-1], right=True)
            return torch.cat([a[pairs // len(b)], b[pairs % len(b)]], dim=1), targets[pairs]

        inputs = draw(8192)[0]
        self._network = stacked_encoder(inputs, PREDICTOR_WIDTHS)
        self._network.append(_Layer(self._network(inputs).detach(), 1))

        def loss() -> Tensor:
            x, target = draw(2 * _BATCH)
            # With a few hundred sketches, it would otherwise learn them by heart.
            return functional.mse_loss(self._network(functional.dropout(x, 0.3))[:, 0], target)

        descend(self._network.parameters(), loss, _TUNING_STEPS, 3e-3)

    @torch.no_grad()
    def __call__(self, sketches: Floats, photos: Floats) -> Floats:
        """[sketches, photos]."""
        b = torch.tensor(photos)
        rows = (torch.cat([a.expand(len(b), -1), b], dim=1) for a in torch.tensor(sketches))
        return torch.stack([self._network(row)[:, 0] for row in rows]).numpy()
