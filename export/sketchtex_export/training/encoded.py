"""A data set as the runtime would store and search it."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from sketchtex_export.networks.head import Head
from sketchtex_export.training.dataset import Dataset, Rows, layout_of
from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.model.manifest import Manifest


class Encoded:
    def __init__(self, data: Dataset, manifest: Manifest, head: Head | None) -> None:
        self.data = data
        self.layout = layout = layout_of(manifest)
        self.values, self.scales = data.values, data.scales
        if head is not None:
            is_sketch = torch.tensor(data.is_sketch).float()[:, None]
            with torch.no_grad():
                both = head.views(torch.tensor(data.values))
                outputs = [head.layers(features, is_sketch) for features in both.unbind(dim=1)]
            views = [layout.unit_vectors([layer.numpy() for layer in maps]) for maps in outputs]
            blends = [
                layout.blend([page, tiled], [1 - share, share])
                for page, tiled, share in zip(*views, data.tile_shares, strict=True)
            ]
            self.values, self.scales = layout.quantise(np.stack(blends))

    def scanner(self, rows: Rows) -> _core.Scanner:
        """Over these rows, whose ids are their places in `rows`."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path, boxes = Path(folder, "rows.seg"), [(0, 0, 1, 1)] * len(rows)
            codes = self.values[rows], self.scales[rows]
            _core.write_segment(path, self.layout, *codes, range(len(rows)), boxes)
            return _core.Scanner(
                _core.Gallery(self.layout, [(_core.Segment(path, self.layout), [])])
            )

    def cosines(self, queries: Rows, gallery: Rows) -> Floats:
        """[queries, gallery, layers]."""
        scanner = self.scanner(gallery)
        batches = np.split(queries, range(64, len(queries), 64))
        dots = np.concatenate([scanner.dots(self.values[b], self.scales[b]) for b in batches])
        return dots.astype(np.float32) * self.scales[queries, None] * self.scales[gallery]
