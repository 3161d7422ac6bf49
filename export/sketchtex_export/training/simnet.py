"""Fits SimNet, and the linear weights that stand in for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from sketchtex_export.networks.simnet import SimNet
from sketchtex_export.training.head import contrastive_loss

_STEPS = 1500
_BATCH = 512
# Alike pairs are rare; they are drawn more often, up to this share of a batch.
_ALIKE_SHARE = 0.25
# The weight of the pull towards a rising function of the linear score. Without it SimNet goes flat
# at the top, which is where its order matters, and strays from the shortlist's.
_PULL = 3.0


@dataclass(frozen=True)
class Comparisons:
    cosines: Tensor  # [queries, gallery, layers]
    similarity: Tensor  # [queries, gallery]; NaN where unknown


def linear_weights(sets: Sequence[Comparisons], non_negative: bool) -> Tensor:
    """The layer weights that rank each query's gallery best; their magnitudes sum to 1."""
    spread = torch.cat([part.cosines.flatten(0, 1) for part in sets]).std(dim=0) + 1e-6
    raw = torch.full_like(spread, 0.3, requires_grad=True)

    def weights() -> Tensor:
        return (raw.square() + 1e-3 if non_negative else raw) / spread

    def loss() -> Tensor:
        optimiser.zero_grad()
        losses = [contrastive_loss(part.cosines @ weights(), part.similarity) for part in sets]
        total = torch.stack(losses).mean() + 1e-3 * raw.square().sum()
        total.backward()
        return total

    optimiser = torch.optim.LBFGS([raw], max_iter=20, line_search_fn="strong_wolfe")
    optimiser.step(loss)
    return functional.normalize(weights().detach(), p=1, dim=0)


def fit_simnet(sets: Sequence[Comparisons], weights: Tensor, device: str) -> SimNet:
    """By squared error against the similarities, as in the paper."""
    cosines = torch.cat([part.cosines[~part.similarity.isnan()] for part in sets])
    targets = torch.cat([part.similarity[~part.similarity.isnan()] for part in sets])
    chances = 1 + targets * max(0.0, _ALIKE_SHARE / (1 - _ALIKE_SHARE) / float(targets.mean()) - 1)
    drawn = torch.multinomial(chances, _STEPS * _BATCH, replacement=True)
    cosines, targets, weights = (
        cosines[drawn].to(device),
        targets[drawn].to(device),
        weights.to(device),
    )

    simnet = SimNet(len(weights)).to(device)
    simnet.mean, simnet.deviation = cosines.mean(dim=0), cosines.std(dim=0) + 1e-6
    linear = cosines @ weights
    centre, spread = linear.mean(), linear.std() + 1e-6
    slope, shift = _logistic_fit((linear[:50_000] - centre) / spread, targets[:50_000])

    def rising(x: Tensor) -> Tensor:
        """The logistic fit, with a tail that nears 1 slowly enough to keep the best hits apart."""
        logit = slope * (x @ weights - centre) / spread + shift
        return 0.4 * logit.sigmoid() + 0.3 * (1 + functional.softsign(logit))

    optimiser = torch.optim.AdamW(simnet.parameters(), weight_decay=0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, _STEPS, pct_start=0.1)
    for x, target in zip(cosines.split(_BATCH), targets.split(_BATCH), strict=True):
        # Real pairs, pushed out to cosines that only better matches than these would have.
        far = simnet.mean + (x - simnet.mean) * (1 + 1.5 * torch.rand_like(x[:, :1]))
        far += 0.3 * simnet.deviation * torch.randn_like(x)
        real, pulled = simnet(torch.cat([x, far])).chunk(2)
        loss = functional.mse_loss(real, target) + _PULL * functional.mse_loss(pulled, rising(far))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return simnet.cpu().eval()


def _logistic_fit(x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Newton's method, with a small ridge for data that separate perfectly."""
    design, line = torch.stack([x, torch.ones_like(x)], dim=1), x.new_zeros(2)
    for _ in range(12):
        fitted = (design @ line).sigmoid()
        curvature = design.T @ (design * (fitted * (1 - fitted))[:, None]) / len(x)
        gradient = design.T @ (fitted - targets) / len(x) + 0.003 * line
        line -= torch.linalg.solve(curvature + 0.003 * torch.eye(2, device=x.device), gradient)
    return line[0].clamp(min=0.1), line[1]


@torch.no_grad()
def linear_fit(simnet: SimNet, sets: Sequence[Comparisons]) -> Tensor:
    """Least squares on each query's best tenth, since only those contend for the shortlist."""
    inputs, outputs = [], []
    for part in sets:
        for cosines in part.cosines[:: max(1, len(part.cosines) // 100)]:
            scores, best = simnet(cosines).topk(max(min(len(cosines), 20), len(cosines) // 10))
            inputs.append(cosines[best] - cosines[best].mean(dim=0))
            outputs.append(scores - scores.mean())
    solution = torch.linalg.lstsq(torch.cat(inputs), torch.cat(outputs)[:, None]).solution
    return solution[:, 0]
