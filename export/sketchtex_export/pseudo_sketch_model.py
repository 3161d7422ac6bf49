"""Writes the model that searches by pseudo-sketch. It needs no data and no download."""

from pathlib import Path

import torch

from sketchtex_export import to_onnx
from sketchtex_export.cards import write_pseudo_sketch_card
from sketchtex_export.networks import hog
from sketchtex_rt.model.manifest import HEAD, SIMNET, TRUNK, Manifest, Preparation, Scoring

NAME = "pseudo-sketch"


def write_model(folder: Path) -> None:
    size, width = hog.INPUT_SIZE, hog.LAYERS[0].channels
    pixels = torch.zeros(2, size, size, 3, dtype=torch.uint8)
    features = {"features": torch.zeros(2, width), "is_sketch": torch.zeros(2, 1)}
    for name, network, inputs, outputs in (
        (TRUNK, hog.Hog(), {"pixels": pixels}, ["features"]),
        (HEAD, hog.BothWays(), features, [layer.name for layer in hog.LAYERS]),
        (SIMNET, hog.BetterWay(), {"cosines": torch.zeros(2, 2)}, ["similarity"]),
    ):
        # The optimiser takes 1e-8 for 0, and drops the terms that keep divisions finite.
        to_onnx.save(to_onnx.export(network, inputs, outputs, optimise=False), folder / name)
    # The mean of two cosines stands in poorly for the larger, so the shortlist is long.
    scoring = Scoring((0.5, 0.5), (0.5, 0.5), shortlist_factor=25)
    preparation = Preparation(size, pen=2.5, pseudo_sketch="markov")
    manifest = Manifest(NAME, hog.LAYERS, False, preparation, scoring, None)
    manifest.write(folder)
    write_pseudo_sketch_card(folder, manifest)
