"""Galleries and queries of any size, from a seed, for timing scans."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.model.locate import SHIPPED
from sketchtex_rt.model.manifest import Manifest

Codes = tuple[NDArray[np.int8], Floats]
_SEGMENT_BYTES = 128 << 20
# The share of a real `alexnet` sketch's values that are not zero, in each layer.
_SKETCH_DENSITY = (0.41, 0.20, 0.12, 0.13, 0.05)


@dataclass(frozen=True)
class GeneratedCodes:
    manifest: Manifest
    layout: _core.Layout

    @classmethod
    def like(cls, model: str) -> "GeneratedCodes":
        manifest = Manifest.read(SHIPPED / model)
        return cls(manifest, manifest.layout())

    @property
    def own_values(self) -> int:
        """In a code, before its colour."""
        return self.layout.begin(len(self.manifest.layers))

    def codes(self, count: int, seed: int) -> Codes:
        rng, maps = np.random.default_rng(seed), []
        for layer, density in zip(self.manifest.layers, _SKETCH_DENSITY, strict=False):
            shape = (count, layer.channels, layer.positions)
            if self.manifest.sparse:
                maps.append((rng.random(shape, np.float32) - (1 - density)).clip(min=0))
            else:
                maps.append(rng.standard_normal(shape, np.float32))
        colour = np.ones((count, _core.COLOUR_BINS), np.float32)
        return self.layout.quantise(self.layout.unit_vectors([*maps, colour]))

    def gallery(self, rows: int, folder: Path) -> _core.Gallery:
        """Its segments hold the same values, each with its layers' features rolled differently."""
        step = min(rows, max(1, _SEGMENT_BYTES // self.layout.dimension // 128) * 128)
        values, scales = self.codes(step, 0)
        parts = []
        for first in range(0, rows, step):
            count, path = min(step, rows - first), folder / f"{self.manifest.name}-{rows}-{first}"
            ids, boxes = range(first, first + count), [(0, 0, 1, 1)] * count
            _core.write_segment(path, self.layout, values[:count], scales[:count], ids, boxes)
            parts.append((_core.Segment(path, self.layout), ()))
            for layer in range(len(self.manifest.layers)):
                span = slice(self.layout.begin(layer), self.layout.begin(layer + 1))
                values[:, span] = np.roll(values[:, span], 1, axis=1)
        return _core.Gallery(self.layout, parts)
