"""Writes complete model folders."""

import logging
import shutil
import tempfile
from pathlib import Path

from sketchtex_export import pseudo_sketch_model, trunks
from sketchtex_export.cards import write_shipped_card
from sketchtex_export.recipes import Recipe, class_folds
from sketchtex_export.training.encoded import Encoded
from sketchtex_export.validation import held_out_scores
from sketchtex_rt import SketchtexError
from sketchtex_rt.model.locate import DEFAULT_MODEL, PATCHES, SHIPPED
from sketchtex_rt.model.manifest import CARD, TRUNK, TRUNK_INT8, Manifest, model_files

_log = logging.getLogger("sketchtex")


def check_target(folder: Path) -> None:
    """It must be new, empty, or a model."""
    if folder.exists() and any(folder.iterdir()):
        try:
            Manifest.read(folder)
        except SketchtexError:
            raise SketchtexError(
                f"{folder} holds other files; give -o a new or empty folder."
            ) from None


def install(draft: Path, folder: Path) -> None:
    """Copies a finished model over whatever model is in `folder`."""
    check_target(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path in model_files(folder):
        if not (draft / path.name).exists():
            path.unlink()
    for path in [*model_files(draft), draft / CARD]:
        shutil.copyfile(path, folder / path.name)


def export_model(recipe: Recipe, folder: Path, weights: Path | None) -> None:
    """Exports the trunk afresh, beside the shipped head and SimNet."""
    check_target(folder)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(shutil.copytree(SHIPPED / recipe.name, Path(scratch, "model")))
        _export_trunk(recipe, draft, weights)
        install(draft, folder)


def _export_trunk(recipe: Recipe, folder: Path, weights: Path | None) -> None:
    if recipe.trunk:
        recipe.trunk.export(folder)
    else:
        trunks.export_alexnet(folder, weights)


def ship(recipe: Recipe, data: Path, folder: Path, weights: Path | None) -> None:
    """Trains a shipped model from nothing. AlexNet's graph holds its weights, so it is left out."""
    check_target(folder)
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch)
        _export_trunk(recipe, draft, weights)
        dataset = recipe.dataset(data, draft)
        fitted = recipe.fit(dataset)
        fitted.write(draft)
        scores = held_out_scores(
            dataset,
            class_folds(dataset),
            lambda fold: Encoded(
                dataset, fitted.manifest, recipe.head(dataset, ~fold) if recipe.trunk else None
            ),
            fitted.manifest.scoring,
        )
        _log.info("%s: %s", recipe.name, {task: round(mean, 3) for task, mean in scores.items()})
        write_shipped_card(draft, fitted.manifest, scores)
        if recipe.trunk is None:
            (draft / TRUNK).unlink()
        install(draft, folder)
    if recipe.name == DEFAULT_MODEL:
        trunks.export_patches(folder / PATCHES)


def ship_pseudo_sketch(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        pseudo_sketch_model.write_model(Path(scratch))
        install(Path(scratch), folder)


def copy_trunk(source: Path, folder: Path) -> None:
    for name in (TRUNK, TRUNK_INT8):
        if (source / name).exists():
            shutil.copyfile(source / name, folder / name)
