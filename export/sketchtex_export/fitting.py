"""Fits a model to a user's own images."""

import logging
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from sketchtex_export.cards import write_fitted_card
from sketchtex_export.data.examples import Collection, from_files
from sketchtex_export.data.tables import read_matrix, read_triplets
from sketchtex_export.data.tracing import traced
from sketchtex_export.data.user import photos_and_sketches
from sketchtex_export.networks.head import Head
from sketchtex_export.shipping import check_target, copy_trunk, install
from sketchtex_export.training.dataset import Dataset, Judgements, Mask
from sketchtex_export.training.fit import fit
from sketchtex_export.training.head import trained
from sketchtex_rt import Model, SketchtexError
from sketchtex_rt.model.manifest import HEAD

FEWEST_PHOTOS = 8
MOST_PHOTOS = 100_000
MOST_SPARSE_PHOTOS = 5_000  # Each takes 1 MB of memory, with its sketch, for `alexnet`.
_STEPS = 200


def _torch_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise SketchtexError(f"There is no device '{device}'; choose from auto, cpu, cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        raise SketchtexError("PyTorch finds no CUDA device; use --device cpu or auto.")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def learnt_model(name: str) -> Model:
    """Training takes its features from the CPU."""
    model = Model(name, "cpu")
    if model.manifest.preparation.pseudo_sketch:
        raise SketchtexError(
            f"The model {name} has no learnt features; give default, open, large or alexnet."
        )
    return model


def _examples(
    folder: Path,
    drawn: Path | None,
    matrix: Path | None,
    triplets: Path | None,
    most: int,
    seed: int,
) -> tuple[list[Collection], Judgements]:
    if matrix and triplets:
        raise SketchtexError("Give either --matrix or --triplets, not both.")
    photos, sketches = photos_and_sketches(folder, drawn)
    if table := matrix or triplets:
        judgements = (read_matrix if matrix else read_triplets)(
            table, [item for _, _, item in photos]
        )
        judged = set(judgements.labels)
        photos, sketches = (
            [(path, item, item) for path, _, item in files if item in judged]
            for files in (photos, sketches)
        )
    else:
        judgements = Judgements(sorted({label for _, label, _ in photos}))
        if len(judgements.labels) < 2:
            raise SketchtexError(
                f"{folder} has one class; sort its images into subfolders, or give --matrix "
                "or --triplets."
            )
    if not FEWEST_PHOTOS <= len(photos) <= most:
        raise SketchtexError(
            f"Fitting takes from {FEWEST_PHOTOS} to {most:,} photos, not {len(photos):,}."
        )
    collections = [from_files("photos", False, photos)]
    if sketches:
        collections.append(from_files("sketches", True, sketches))
    # People seldom draw every photo of a study.
    if drawn or not sketches:
        collections.append(traced(collections[0], seed))
    return collections, judgements


def fit_folder(
    folder: Path,
    output: Path,
    base: str = "default",
    matrix: Path | None = None,
    triplets: Path | None = None,
    seed: int = 0,
    device: str = "auto",
    sketches: Path | None = None,
) -> None:
    """`folder` has a subfolder for each class, or `photo` and `sketch`, or a table's images.

    `sketches` holds drawings of some of its photos, to learn from besides the traced ones.
    """
    device, model = _torch_device(device), learnt_model(base)
    check_target(output)
    manifest = replace(model.manifest, name=output.resolve().name)
    most = MOST_SPARSE_PHOTOS if manifest.sparse else MOST_PHOTOS
    collections, judgements = _examples(folder, sketches, matrix, triplets, most, seed)
    data = Dataset.of(collections, model.trunk, manifest, judgements)

    def make_head(used: Mask) -> Head:
        start = Head.from_onnx(model.folder / HEAD, manifest)
        return trained(start, data, used, _STEPS, seed, device)

    logging.getLogger("sketchtex").info("Training on %s.", device)
    items = np.random.default_rng(seed).permutation(np.unique(data.item[data.is_sketch]))
    fitted = fit(
        data,
        np.ones_like(data.is_sketch),
        manifest,
        make_head if (model.folder / HEAD).exists() else None,
        [np.isin(data.item, items[::4])],
        seed,
        device,
    )
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        copy_trunk(model.folder, draft)
        fitted.write(draft)
        counts = " and ".join(f"{(data.source == c.name).sum():,} {c.name}" for c in collections)
        write_fitted_card(
            draft, fitted.manifest, model.manifest.name, f"{counts}, with seed {seed}"
        )
        install(draft, output)
