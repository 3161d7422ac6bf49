"""The usual measures of saliency maps against masks."""

from collections.abc import Sequence

import numpy as np

from sketchtex_rt.arrays import Pixels


def max_f_and_mae(maps: Sequence[Pixels], masks: Sequence[np.ndarray]) -> tuple[float, float]:
    """F has beta squared 0.3, on precision and recall averaged over images at 256 thresholds."""
    precisions, recalls, errors = [], [], []
    for levels, mask in zip(maps, masks, strict=True):
        chosen, right = (
            np.bincount(values.ravel(), minlength=256)[::-1].cumsum()
            for values in (levels, levels[mask])
        )
        precisions.append(right / np.maximum(chosen, 1))
        recalls.append(right / mask.sum())
        errors.append(np.abs(levels / 255 - mask).mean())
    precision, recall = np.mean(precisions, axis=0), np.mean(recalls, axis=0)
    f = 1.3 * precision * recall / (0.3 * precision + recall + 1e-12)
    return float(f.max()), float(np.mean(errors))
