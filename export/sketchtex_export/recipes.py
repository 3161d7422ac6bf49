"""How each shipped model is made."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from sketchtex_export import trunks
from sketchtex_export.data import public
from sketchtex_export.data.examples import Collection, from_files
from sketchtex_export.data.generated import FRAGMENTS, motif_collections
from sketchtex_export.data.user import class_photos
from sketchtex_export.networks import alexnet
from sketchtex_export.networks.head import Head, head_layers
from sketchtex_export.training.dataset import Dataset, Judgements, Mask
from sketchtex_export.training.fit import Fitted, fit
from sketchtex_export.training.head import new_head, trained
from sketchtex_rt.model.manifest import Manifest, Scoring
from sketchtex_rt.model.trunk import Trunk

SEED = 0
_STEPS = 300
# Whole motifs that are left out together, with the DTD classes that show them.
_FOLDS = (
    "bubbles hearts honeycomb knit scales spiral stars swirls waves zigzag",
    "braid cracks crystals dots flowers loops paisley triangles veins weave",
    "checks crosses crosshatch diamonds grain grid leaves meander stripes web",
)


@dataclass(frozen=True)
class Recipe:
    name: str
    trunk: trunks.HubTrunk | None  # None for AlexNet
    widths: tuple[int, ...] = ()
    # Chosen on real photos of held-out classes. Learnt weights would follow the generated
    # textures, which favour the motif layer.
    sketch_weights: tuple[float, ...] = (0.4, 0.15, 0.45)
    research_data: bool = True

    def manifest(self) -> Manifest:
        """Before fitting."""
        if self.trunk is None:
            even = (1 / len(alexnet.LAYERS),) * len(alexnet.LAYERS)
            scoring = Scoring(even, even, shortlist_factor=4)
            return Manifest(
                self.name, alexnet.LAYERS, True, trunks.ALEXNET_PREPARATION, scoring, None
            )
        scoring = Scoring(
            self.sketch_weights, (0.55, 0.05, 0.4), shortlist_factor=5, expansion_rounds=2
        )
        layers = head_layers(self.widths)
        return Manifest(
            self.name, layers, False, self.trunk.preparation, scoring, self.trunk.weights
        )

    def collections(self, data: Path) -> list[Collection]:
        if self.trunk:
            tiling = self.trunk.preparation.tile_in_head
            return [
                *public.open_collections(data, SEED),
                *public.research_collections(data, SEED),
                *(public.tiling_collections(data, SEED) if tiling else ()),
            ]
        photos = from_files("textures", False, class_photos(data / "textures/train"))
        classes = {example.label for example in photos.examples}
        sketches = motif_collections(40, SEED)[1]
        shown = [e for e in sketches.examples if classes & {*public.MOTIF_CLASSES.get(e.label, ())}]
        return [photos, replace(sketches, examples=shown)]

    def dataset(self, data: Path, folder: Path) -> Dataset:
        """`folder` holds the trunk's graphs. Tilings are really encoded, for a head to learn."""
        manifest = self.manifest()
        manifest = replace(manifest, preparation=replace(manifest.preparation, tile_in_head=False))
        return dataset_of(self.collections(data), manifest, Trunk(folder, manifest.weights))

    def allowed(self, data: Dataset) -> Mask:
        """Fragments show nothing in particular, so they teach only tiling."""
        permitted = np.isin(data.source, public.OPEN_SOURCES) | self.research_data
        return permitted & (data.source != FRAGMENTS)

    def head(self, data: Dataset, used: Mask) -> Head:
        """Trained on those of the rows in `used` that its terms allow."""
        assert self.trunk is not None
        used = used & self.allowed(data)
        summary = data.values.shape[-1] // (1 + len(self.trunk.taps))
        teachers = (
            used | (data.source == FRAGMENTS) if self.trunk.preparation.tile_in_head else None
        )
        torch.manual_seed(SEED)
        start = new_head(data, used, summary, self.widths, teachers)
        return trained(start, data, used, _STEPS, SEED, "cpu")

    def fit(self, data: Dataset, used: Mask | None = None) -> Fitted:
        used = self.allowed(data) if used is None else used & self.allowed(data)
        make_head = (lambda rows: self.head(data, rows)) if self.trunk else None
        return fit(
            data,
            used,
            self.manifest(),
            make_head,
            class_folds(data),
            SEED,
            learn_weights=not self.trunk,
        )


def dataset_of(collections: list[Collection], manifest: Manifest, trunk: Trunk) -> Dataset:
    labels = (example.label for collection in collections for example in collection.examples)
    return Dataset.of(
        collections, trunk, manifest, Judgements.of_classes(labels, public.MOTIF_CLASSES)
    )


def with_their_classes(motifs: Iterable[str]) -> set[str]:
    return {name for motif in motifs for name in (motif, *public.MOTIF_CLASSES.get(motif, ()))}


def class_folds(data: Dataset) -> list[Mask]:
    """Three sets of whole motifs, texture classes and object classes."""
    objects = sorted(
        {data.judgements.labels[label] for label in data.label[data.source == "objects"]}
    )
    return [
        data.labelled(with_their_classes(motifs.split()) | set(objects[number::3]))
        for number, motifs in enumerate(_FOLDS)
    ]


# `default` fits 1 KB an image as stored, and `large` 2 KB.
RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe("default", trunks.DINOV2_SMALL, (256, 128, 192)),
        Recipe("open", trunks.DINOV2_SMALL, (256, 128, 192), research_data=False),
        Recipe("large", trunks.SIGLIP_BASE, (512, 192, 256), sketch_weights=(0.7, 0.03, 0.27)),
        Recipe("alexnet", None),
    )
}
