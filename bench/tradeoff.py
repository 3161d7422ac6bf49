"""Quality against latency for `default`'s trunk, on training data alone.

Quality is the mAP of centred cosine on the trunk's summary, which needs no training.
"""

import shutil
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.timing import Contender, race
from bench.workspace import KEPT, Row, Workspace
from sketchtex_export.data import public
from sketchtex_export.recipes import RECIPES, SEED, dataset_of
from sketchtex_export.training.dataset import Dataset
from sketchtex_export.trunks import DINOV2_SMALL
from sketchtex_rt import metrics
from sketchtex_rt.model.manifest import TRUNK_INT8
from sketchtex_rt.model.trunk import Trunk

# Input size, blocks, int8, and whether sketches are drawn at full contrast.
_VARIANTS = (
    (126, 12, True, False),
    (154, 10, True, False),
    (154, 12, True, True),
    (154, 12, True, False),
    (154, 12, False, False),
    (196, 12, True, False),
)
_TASKS = {"textures": ("motif sketches", "textures"), "objects": ("object sketches", "objects")}
_SUMMARY = 384


def _centred_map(data: Dataset, queries: str, gallery: str) -> float:
    asked, rows = (np.flatnonzero(data.source == source) for source in (queries, gallery))
    a, b = (x - x.mean(axis=0) for x in (data.values[r, 0, :_SUMMARY] for r in (asked, rows)))
    order = np.argsort(-a @ (b / np.linalg.norm(b, axis=1, keepdims=True)).T, axis=1)
    relevant = np.take_along_axis(data.similarity(asked, rows) == 1, order, 1)
    relevant = relevant[relevant.any(axis=1)]
    return float(metrics.average_precision(relevant, relevant.sum(axis=1)).mean())


def run(workspace: Workspace) -> Iterator[Row]:
    everything = public.open_collections(workspace.data, SEED) + public.research_collections(
        workspace.data, SEED
    )
    wanted = {source for task in _TASKS.values() for source in task}
    collections = [replace(c, examples=c.examples[:600]) for c in everything if c.name in wanted]
    rows: list[Row] = []
    encoders: dict[str, Contender] = {}
    for size, blocks, int8, full_contrast in _VARIANTS:
        preparation = replace(DINOV2_SMALL.preparation, size=size, tile_below=0)
        hub = replace(DINOV2_SMALL, preparation=preparation, taps=(blocks,))
        folder = KEPT / "tradeoff"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        hub.export(folder)
        if not int8:
            (folder / TRUNK_INT8).unlink()
        if full_contrast:
            preparation = replace(preparation, ink=0, paper=255)
        trunk, view = Trunk(folder, hub.weights), np.zeros((size, size, 3), np.uint8)
        data = dataset_of(
            collections, replace(RECIPES["default"].manifest(), preparation=preparation), trunk
        )
        encoders[str(len(rows))] = _encoder(trunk, view)
        row: Row = {
            "size": size,
            "blocks": blocks,
            "precision": "int8" if int8 else "fp32",
            "sketch": "black on white" if full_contrast else "grey on grey",
            **{f"{task} mAP": _centred_map(data, *sources) for task, sources in _TASKS.items()},
        }
        rows.append(row)
    for row, milliseconds in zip(rows, race(encoders, 8, 0.25).values(), strict=True):
        yield row | {"ms": milliseconds}


def _encoder(trunk: Trunk, view: np.ndarray) -> Contender:
    trunk.session(alone=True)  # Now, before the next variant replaces its graph.
    return lambda _: trunk.features(view, alone=True)
