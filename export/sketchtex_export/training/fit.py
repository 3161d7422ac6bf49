"""From a data set to a model folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from sketchtex_export import to_onnx
from sketchtex_export.networks.head import LAYER_NAMES, Head
from sketchtex_export.networks.simnet import SimNet
from sketchtex_export.training.dataset import Dataset, Mask, Rows
from sketchtex_export.training.encoded import Encoded
from sketchtex_export.training.simnet import Comparisons, fit_simnet, linear_fit, linear_weights
from sketchtex_rt import SketchtexError
from sketchtex_rt.model.manifest import HEAD, SIMNET, Manifest

HeadMaker = Callable[[Mask], Head]  # trains one on the rows given
_MOST_QUERIES = 600
_MOST_PHOTOS = 1500


@dataclass(frozen=True)
class Fitted:
    manifest: Manifest
    head: Head | None
    simnet: SimNet

    def write(self, folder: Path) -> None:
        """Beside the trunk's graphs, which must be there already."""
        if self.head:
            inputs = {
                "features": torch.zeros(2, len(self.head.basis)),
                "is_sketch": torch.zeros(2, 1),
            }
            if self.head.tiling:
                inputs["tile_share"] = torch.zeros(2, 1)
            # Not optimised, so that its tensors keep their names for Head.from_onnx.
            graph = to_onnx.export(self.head, inputs, LAYER_NAMES, optimise=False)
            to_onnx.store_as_half(graph)
            to_onnx.save(graph, folder / HEAD)
        inputs = {"cosines": torch.zeros(2, len(self.manifest.layers))}
        to_onnx.save(to_onnx.export(self.simnet, inputs, ["similarity"]), folder / SIMNET)
        self.manifest.write(folder)


def _compare(encoded: Encoded, held_out: Mask, gallery: Mask, seed: int) -> list[Comparisons]:
    """Held-out sketches, then held-out photos, against the gallery's photos."""
    data, rng = encoded.data, np.random.default_rng(seed)

    def sample(mask: Mask, most: int) -> Rows:
        return np.sort(rng.permutation(np.flatnonzero(mask))[:most])

    photos = sample(gallery & ~data.is_sketch, _MOST_PHOTOS)
    sketches = sample(held_out & data.is_sketch, _MOST_QUERIES)
    queries = np.concatenate([sketches, sample(held_out & ~data.is_sketch, _MOST_QUERIES // 3)])
    similarity = data.similarity(queries, photos)
    if not (similarity[: len(sketches)] > 0).any() or not (similarity[: len(sketches)] < 1).any():
        raise SketchtexError("Training needs some images that are alike, and some that are not.")
    # A photo says nothing about itself, at whatever size.
    itself = (data.item[queries, None] == data.item[photos]) & (data.item[photos] != "")
    similarity[(itself | (queries[:, None] == photos)) & ~data.is_sketch[queries, None]] = np.nan
    cosines, targets = torch.tensor(encoded.cosines(queries, photos)), torch.tensor(similarity)
    parts = (slice(len(sketches)), slice(len(sketches), None))
    return [Comparisons(cosines[part], targets[part]) for part in parts]


def fit(
    data: Dataset,
    used: Mask,
    manifest: Manifest,
    make_head: HeadMaker | None,
    folds: Sequence[Mask],
    seed: int,
    device: str = "cpu",
    learn_weights: bool = True,
) -> Fitted:
    """Trains on the rows in `used`. Layer weights come from `manifest` unless `learn_weights`.

    A head flatters the rows that trained it. So for each fold one is trained without those rows,
    and SimNet learns from their cosines under it: it then trusts each layer as far as that layer
    holds up on new images.
    """
    torch.manual_seed(seed)
    sets = [
        _compare(
            Encoded(data, manifest, make_head and make_head(used & ~fold)), used & fold, used, seed
        )
        for fold in (folds if make_head else [used])
    ]
    sketch_sets, photo_sets = zip(*sets, strict=True)
    sketch_weights = torch.tensor(manifest.scoring.sketch_weights)
    photo_weights = torch.tensor(manifest.scoring.photo_weights)
    if learn_weights:
        sketch_weights = linear_weights(sketch_sets, non_negative=make_head is not None)
        photo_weights = linear_weights(photo_sets, non_negative=True)
    simnet = fit_simnet(sketch_sets, sketch_weights, device)
    shortlist = linear_fit(simnet, sketch_sets)
    scoring = replace(
        manifest.scoring,
        sketch_weights=_rounded(shortlist / (shortlist.abs().sum() + 1e-12)),
        photo_weights=_rounded(photo_weights),
    )
    return Fitted(
        replace(manifest, scoring=scoring), make_head(used) if make_head else None, simnet
    )


def _rounded(weights: torch.Tensor) -> tuple[float, ...]:
    return tuple(round(weight, 5) for weight in weights.tolist())
