"""Encoded examples, and what is known of how alike they are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sketchtex_export.data.examples import Collection
from sketchtex_export.training.features import features_of
from sketchtex_rt import _core
from sketchtex_rt.arrays import Floats
from sketchtex_rt.model.manifest import Manifest
from sketchtex_rt.model.trunk import Trunk
from sketchtex_rt.model.views import tile_share

Rows = NDArray[np.int64]
Mask = NDArray[np.bool_]


def layout_of(manifest: Manifest) -> _core.Layout:
    """The model's own layers, without colour."""
    return _core.Layout(
        [(layer.channels, layer.positions) for layer in manifest.layers], manifest.sparse
    )


@dataclass(frozen=True)
class Judgements:
    """How alike labels are. With no matrix: 1 within a label, and 0 across."""

    labels: Sequence[str]
    matrix: Floats | None = None  # from 0 to 1; NaN where unknown
    triplets: Rows | None = None  # [count, 3] labels: a reference, the closer, the farther

    @classmethod
    def of_classes(cls, labels: Iterable[str], links: Mapping[str, Sequence[str]]) -> "Judgements":
        """Linked labels are alike. Two that are linked to the same one are left unknown."""
        names = sorted(set(labels))
        matrix = np.eye(len(names), dtype=np.float32)
        for name, others in links.items():
            linked = [names.index(other) for other in others if other in names]
            matrix[np.ix_(linked, linked)] = np.nan
            if name in names:
                matrix[names.index(name), linked] = matrix[linked, names.index(name)] = 1
        np.fill_diagonal(matrix, 1)
        return cls(names, matrix)


@dataclass(frozen=True)
class Dataset:
    """A row for each example; `values` and `scales` are as in Features."""

    values: np.ndarray
    scales: Floats
    tile_shares: Floats
    is_sketch: Mask
    label: Rows
    item: NDArray[np.str_]
    source: NDArray[np.str_]
    number: Rows  # its place in that collection
    judgements: Judgements

    @classmethod
    def of(
        cls,
        collections: Sequence[Collection],
        trunk: Trunk,
        manifest: Manifest,
        judgements: Judgements,
    ) -> "Dataset":
        preparation, layout = manifest.preparation, layout_of(manifest) if manifest.sparse else None
        features = [
            features_of(collection, trunk, preparation, layout) for collection in collections
        ]
        rows = [
            (collection, collection.examples[number], float(complexity))
            for collection, found in zip(collections, features, strict=True)
            for number, complexity in zip(found.numbers, found.complexity, strict=True)
        ]
        numbers = {label: number for number, label in enumerate(judgements.labels)}
        shares = [c.is_sketch * tile_share(complexity, preparation) for c, _, complexity in rows]
        return cls(
            np.concatenate([found.values for found in features]),
            np.concatenate([found.scales for found in features]),
            np.array(shares, np.float32),
            np.array([collection.is_sketch for collection, _, _ in rows]),
            np.array([numbers[example.label] for _, example, _ in rows]),
            np.array([example.item for _, example, _ in rows]),
            np.array([collection.name for collection, _, _ in rows]),
            np.concatenate([found.numbers for found in features]),
            judgements,
        )

    def similarity(self, a: Rows, b: Rows) -> Floats:
        """[a, b]. A sketch takes the similarities of what it depicts."""
        if self.judgements.matrix is None:
            return (self.label[a, None] == self.label[b]).astype(np.float32)
        return self.judgements.matrix[np.ix_(self.label[a], self.label[b])]

    def labelled(self, names: Iterable[str]) -> Mask:
        return np.isin(self.judgements.labels, list(names))[self.label]
