"""A model folder that needs no network: the same files, with its trunks bound beside them."""

import shutil
import tempfile
from pathlib import Path

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.files import sha256_of
from sketchtex_rt.model.manifest import CARD, TRUNK, TRUNK_INT8, Manifest, model_files
from sketchtex_rt.model.weights import BUNDLED, bind, bound_path, writing_to_cache

_SEAL = ".sha256"


def _trunks(folder: Path) -> list[Path]:
    return [folder / name for name in (TRUNK, TRUNK_INT8) if (folder / name).is_file()]


def write_bundle(model: Path, target: Path) -> None:
    """It appears whole or not at all, and has the fingerprint of `model`."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise SketchtexError(f"{target} is in the way; give a new or empty folder.")
    weights = Manifest.read(model).weights
    files = {path.name: path for path in (*model_files(model), *model.glob(CARD))}
    if weights is not None:
        files |= {f"{BUNDLED}/{graph.name}": bind(graph, weights) for graph in _trunks(model)}
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.resolve().parent) as scratch:
        draft = Path(scratch, "model")
        for name, source in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, draft / name)
        for bound in _trunks(draft / BUNDLED):
            bound.with_suffix(_SEAL).write_text(f"{sha256_of(bound)}\n")
        draft.replace(target.resolve())


def take_weights(model: Path) -> None:
    """Puts a bundle's trunks in the cache, where an index's own copy of the model finds them."""
    if not (model / BUNDLED).is_dir() or (weights := Manifest.read(model).weights) is None:
        return
    for graph in _trunks(model):
        if not (cached := bound_path(graph, weights)).is_file():
            bound = model / BUNDLED / graph.name
            seal = bound.with_suffix(_SEAL)
            if not (
                bound.is_file()
                and seal.is_file()
                and seal.read_bytes().strip() == sha256_of(bound).encode()
            ):
                raise SketchtexError(f"{bound} is missing or altered; copy the bundle again.")
            with writing_to_cache(cached) as draft:
                shutil.copyfile(bound, draft)
