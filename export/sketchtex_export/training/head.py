"""Fits a head: its projections in closed form, then its correction by gradient descent."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sketchtex_export.networks.head import TILING_RANK, Head
from sketchtex_export.training.dataset import Dataset, Mask, Rows
from sketchtex_rt.arrays import Floats

_SHRINKAGE = 1.5  # of the within-class covariance, in units of its mean eigenvalue
_RIDGE = 0.1  # likewise, of the pages' covariance
_TEMPERATURE = 0.03
_BATCH = 384


def _damping_basis(centred: Tensor, classes: Tensor, width: int) -> Tensor:
    """Whitens what varies within a class, pen and colour included; then keeps the main axes."""
    unit = functional.normalize(centred, dim=1)
    counts = torch.bincount(classes).clamp(min=1)
    means = torch.zeros(len(counts), unit.shape[1]).index_add_(0, classes, unit) / counts[:, None]
    spread, axes = torch.linalg.eigh(torch.cov((unit - means[classes]).T, correction=0))
    whitening = axes * (spread + _SHRINKAGE * spread.mean()).rsqrt()
    main_axes = torch.linalg.eigh(whitening.T @ (unit.T @ unit) @ whitening)[1].flip(1)
    basis = whitening @ main_axes[:, :width]
    return basis / (centred @ basis).std()


def _fit_tiling(tiling: nn.Sequential, pages: Tensor, tiled: Tensor) -> None:
    """Ridge regression, cut down to the main axes of its predictions."""
    centred = pages - pages.mean(0)
    scatter = centred.T @ centred
    ridge = _RIDGE * scatter.diag().mean() * torch.eye(len(scatter))
    slopes = torch.linalg.solve(scatter + ridge, centred.T @ (tiled - tiled.mean(0)))
    axes = torch.linalg.eigh(slopes.T @ scatter @ slopes)[1][:, -TILING_RANK:]
    down = slopes @ axes
    tiling.load_state_dict(
        {
            "0.weight": down.T,
            "0.bias": -pages.mean(0) @ down,
            "1.weight": axes,
            "1.bias": tiled.mean(0),
        }
    )


def new_head(
    data: Dataset, used: Mask, summary: int, widths: tuple[int, ...], teachers: Mask | None
) -> Head:
    """Given `teachers`, it learns to predict a tiling from those of them that have one."""
    features, is_sketch = torch.tensor(data.values[used, 0]), torch.tensor(data.is_sketch[used])
    head = Head(features.shape[1], summary, widths, teachers is not None)
    if head.tiling and teachers is not None:
        pairs = torch.tensor(data.values[teachers & (data.tile_shares > 0)])
        _fit_tiling(head.tiling, *pairs.unbind(dim=1))
    head.means = torch.stack([features[~is_sketch].mean(0), features[is_sketch].mean(0)])
    centred = head.centred(features, is_sketch[:, None].float())
    # Each label joins the first one that it is fully alike with.
    classes = data.label[used]
    if data.judgements.matrix is not None:
        classes = (data.judgements.matrix == 1).argmax(axis=1)[classes]
    head.subject_basis = _damping_basis(centred[:, :summary], torch.tensor(classes), widths[0])
    head.basis = _damping_basis(centred, torch.tensor(classes), head.basis.shape[1])
    return head


def contrastive_loss(scores: Tensor, similarity: Tensor) -> Tensor:
    """Cross-entropy of each row's softmax against its most alike columns. NaN is ignored."""
    target = similarity.nan_to_num(0) ** 4
    log_shares = scores.masked_fill(similarity.isnan(), -1e4).log_softmax(dim=1)
    totals = target.sum(dim=1)
    losses = -(log_shares * target).sum(dim=1) / totals.clamp(min=1e-6)
    return losses.sum() / (totals > 0).sum().clamp(min=1)


def trained(start: Head, data: Dataset, used: Mask, steps: int, seed: int, device: str) -> Head:
    """A copy of `start`, with its correction trained on the rows in `used`."""
    head, rng = copy.deepcopy(start).to(device).train(), np.random.default_rng(seed)
    is_sketch = torch.tensor(data.is_sketch, device=device).float()[:, None]
    features = head.views(torch.tensor(data.values, device=device))
    projected = head.centred(features, is_sketch[:, None]) @ head.basis
    sketches, photos = (np.flatnonzero(used & (data.is_sketch == kind)) for kind in (True, False))
    triplets = _triplet_rows(data, photos)

    def embed(rows: Rows) -> Tensor:
        view = (rng.random(len(rows)) < data.tile_shares[rows]).astype(np.int64)
        return functional.normalize(head.motif(projected[rows, view], is_sketch[rows]), dim=1)

    def on_device(similarity: Floats) -> Tensor:
        return torch.tensor(similarity, device=device)

    optimiser = torch.optim.AdamW(head.correction.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, steps, pct_start=0.1)
    for _ in range(steps):
        a, b = (
            rng.choice(rows, min(_BATCH, len(rows)), replace=False) for rows in (sketches, photos)
        )
        drawn, seen = embed(a), embed(b)
        scores, across = drawn @ seen.T / _TEMPERATURE, on_device(data.similarity(a, b))
        among = on_device(data.similarity(b, b)).fill_diagonal_(torch.nan)
        loss = contrastive_loss(scores, across) + 0.5 * contrastive_loss(scores.T, across.T)
        loss += 0.5 * contrastive_loss(seen @ seen.T / _TEMPERATURE, among)
        if len(triplets):
            reference, closer, farther = map(embed, rng.choice(triplets, _BATCH).T)
            margins = (reference * (closer - farther)).sum(dim=1)
            loss += 4 * functional.softplus(-margins / 0.1).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.cpu().eval()


def _triplet_rows(data: Dataset, photos: Rows) -> Rows:
    if data.judgements.triplets is None:
        return np.zeros((0, 3), np.int64)
    row_of = np.full(len(data.judgements.labels), -1)
    row_of[data.label[photos]] = photos
    rows = row_of[data.judgements.triplets]
    return rows[(rows >= 0).all(axis=1)]
