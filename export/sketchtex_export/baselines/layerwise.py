"""The layer-wise method, by the code that fits and searches models."""

from collections.abc import Callable

import numpy as np
import torch

from sketchtex_export.baselines.splits import TRAIN_PHOTOS, TRAIN_SKETCHES, Splits
from sketchtex_export.networks.head import Head
from sketchtex_export.training.dataset import Dataset, Rows
from sketchtex_export.training.encoded import Encoded
from sketchtex_export.training.fit import fit
from sketchtex_rt import Model
from sketchtex_rt.arrays import Floats
from sketchtex_rt.model.manifest import HEAD


class LayerWise:
    """A model as it is, with all the pictures encoded."""

    def __init__(self, model: Model, splits: Splits) -> None:
        self.data = Dataset.of(splits.collections, model.trunk, model.manifest, splits.judgements)
        self._manifest = manifest = model.manifest
        path = model.folder / HEAD
        head = Head.from_onnx(path, manifest) if path.exists() else None
        self._encoded = Encoded(self.data, manifest, head)
        self._simnet: Callable[[Floats], Floats] = model.simnet

    def train_simnet(self, seed: int) -> None:
        """Afresh, on the training part, for a model with no head."""
        used = np.isin(self.data.source, (TRAIN_PHOTOS, TRAIN_SKETCHES))
        fitted = fit(self.data, used, self._manifest, None, [], seed)
        self._manifest = fitted.manifest
        self._simnet = lambda cosines: fitted.simnet(torch.tensor(cosines)).detach().numpy()

    def similarities(self, rows: Rows) -> Floats:
        """[rows, rows], as a search by photo weighs the layers."""
        weights = np.array(self._manifest.scoring.photo_weights, np.float32)
        return self._encoded.cosines(rows, rows) @ weights

    def best(self, sketches: Rows, gallery: Rows, k: int) -> Rows:
        """[sketches, k] places in `gallery`, as `search --exact` ranks them."""
        scanner, scoring = self._encoded.scanner(gallery), self._manifest.scoring
        found = [
            [hit.id for hit in hits]
            for batch in np.split(sketches, range(64, len(sketches), 64))
            for hits in scanner.search(
                self._encoded.values[batch],
                self._encoded.scales[batch],
                scoring.sketch_weights,
                simnet=self._simnet,
                k=k,
                exact=True,
                expansion_rounds=scoring.expansion_rounds,
            )
        ]
        return np.array(found)
