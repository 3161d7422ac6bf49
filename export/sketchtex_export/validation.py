"""Scores on whole classes and motifs that were left out of training. It reads no test data."""

from collections.abc import Callable, Iterable

import numpy as np

from sketchtex_export.training.dataset import Dataset, Mask
from sketchtex_export.training.encoded import Encoded
from sketchtex_rt import metrics
from sketchtex_rt.model.manifest import Scoring

# Each task's queries and gallery, by source.
TASKS = {
    "Generated sketches to DTD photos, 15 classes": ("motif sketches", "textures"),
    "Generated sketches to DTD photos, 47 classes": ("motif sketches", "small textures"),
    "Motifs drawn once to DTD photos, 47 classes": ("motifs drawn once", "small textures"),
    "People's sketches to Sketchy photos": ("object sketches", "objects"),
}


def _average_precisions(
    encoded: Encoded, queries: Mask, gallery: Mask, scoring: Scoring
) -> np.ndarray:
    asked, rows = np.flatnonzero(queries), np.flatnonzero(gallery)
    relevant = encoded.data.similarity(asked, rows) == 1
    asked, relevant = asked[relevant.any(axis=1)], relevant[relevant.any(axis=1)]
    found = encoded.scanner(rows).search(
        encoded.values[asked],
        encoded.scales[asked],
        scoring.sketch_weights,
        k=len(rows),
        expansion_rounds=scoring.expansion_rounds,
    )
    order = np.array([[hit.id for hit in hits] for hits in found], np.int64).reshape(relevant.shape)
    return metrics.average_precision(np.take_along_axis(relevant, order, 1), relevant.sum(axis=1))


def held_out_scores(
    data: Dataset,
    folds: Iterable[Mask],
    encode_without: Callable[[Mask], Encoded],
    scoring: Scoring,
) -> dict[str, float]:
    """Each task's mAP, for queries of the classes in each fold, against every class."""
    found: dict[str, list[np.ndarray]] = {}
    for fold in folds:
        encoded = encode_without(fold)
        for task, (queries, gallery) in TASKS.items():
            if queries in data.source and gallery in data.source:
                found.setdefault(task, []).append(
                    _average_precisions(
                        encoded, fold & (data.source == queries), data.source == gallery, scoring
                    )
                )
    return {task: float(np.concatenate(parts).mean()) for task, parts in found.items()}
