"""An index's directory: finding it, locking it, and checking that it suits a request."""

import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from sketchtex_rt import _core
from sketchtex_rt._core import SketchtexError
from sketchtex_rt.index.catalogue import Catalogue, Settings
from sketchtex_rt.index.database import CATALOGUE
from sketchtex_rt.index.errors import damaged, unwritable
from sketchtex_rt.index.folder import list_folder
from sketchtex_rt.index.segments import SEGMENTS
from sketchtex_rt.model.locate import locate, shipped_names
from sketchtex_rt.model.manifest import fingerprint
from sketchtex_rt.model.model import Model

Place = str | os.PathLike[str]
HIDDEN_INDEX = ".sketchtex"
_LOCK = "sketchtex.lock"  # It also marks the directory as ours.

_log = logging.getLogger("sketchtex")


def find_index(place: Path) -> Path | None:
    """`place` is an index, or a folder with one inside."""
    return next((p for p in (place, place / HIDDEN_INDEX) if (p / CATALOGUE).is_file()), None)


def require_index(place: Path) -> Path:
    if (found := find_index(place)) is None:
        problem = "has no index" if place.exists() else "does not exist"
        raise SketchtexError(f"{place} {problem}; make an index with: sketchtex index FOLDER")
    return found


def place_for(index: Place | None, folder: Place | None) -> Path:
    if index is not None:
        return (folder is None and find_index(Path(index))) or Path(index)
    if folder is None:
        raise SketchtexError("Name a folder of images, or a directory for the index.")
    return Path(folder, HIDDEN_INDEX)


@contextmanager
def update_lock(index: Path) -> Iterator[None]:
    """Held while a folder is indexed, or an index is made. It makes the directory if need be.

    The system frees the lock if its holder dies.
    """
    from filelock import FileLock, Timeout

    try:
        index.mkdir(parents=True, exist_ok=True)
        names = {path.name for path in index.iterdir() if not path.name.startswith(".")}
        if names and _LOCK not in names and not names >= {SEGMENTS, CATALOGUE}:
            raise SketchtexError(
                f"{index} holds other files; give --index a new or empty directory."
            )
        (index / _LOCK).touch()
        lock = FileLock(index / _LOCK)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            _log.warning("Waiting for another process that is updating %s.", index)
            lock.acquire()
    except OSError as error:
        raise unwritable(index, error.strerror) from error
    try:
        yield
    finally:
        lock.release()


def placed(settings: Settings, index: Path, folder: Path) -> Settings:
    relative = os.path.relpath(folder, index.resolve())
    return replace(settings, folder=str(folder), folder_from_index=relative)


def model_is_intact(index: Path, settings: Settings) -> bool:
    return fingerprint(index / settings.model_folder) == settings.model_fingerprint


def own_model(index: Path, settings: Settings, device: str) -> Model:
    if not model_is_intact(index, settings):
        raise damaged(index, "its copy of the model has been altered")
    return Model(index.resolve() / settings.model_folder, device)


def model_name(model: Place | None) -> str | None:
    """A shipped model's name, or a folder's absolute path."""
    if model is None or (isinstance(model, str) and model in shipped_names()):
        return model
    return str(Path(model).resolve() if Path(model).exists() else model)


def folder_of(index: Path, settings: Settings) -> Path | None:
    """An index inside its folder moves with it; another is asked where the folder was first."""
    if not settings.folder:
        return None
    return _core.indexed_folder(index, Path(settings.folder), Path(settings.folder_from_index))


def update_command(index: Path, folder: Path | None, *options: str) -> str:
    place = [str(folder)] if folder else []
    return shlex.join(["sketchtex", "index", *place, "--index", str(index), *options])


def require_match(index: Path, settings: Settings, model: str | None, scales: int | None) -> None:
    """A shipped name matches whichever release of that model the index was built with."""
    if model is not None and not _is_same_model(model, settings):
        problem = f"the model {settings.model}, not {model}"
    elif scales not in (None, settings.scales):
        problem = f"--scales {settings.scales}, not {scales}"
    else:
        return
    options = ("--model", model or settings.model, "--scales", str(scales or settings.scales))
    raise SketchtexError(
        f"The index in {index} was built with {problem}; rebuild it with: "
        f"{update_command(index, folder_of(index, settings), *options, '--rebuild')}"
    )


def take_bundle(model: str | None) -> None:
    """The index's own copy of a bundled model then runs with no network."""
    if model is not None and Path(model).is_absolute():
        from sketchtex_rt.model.bundle import take_weights

        take_weights(Path(model))


def _is_same_model(model: str, settings: Settings) -> bool:
    if model == settings.model and not Path(model).is_absolute():
        return True
    return fingerprint(locate(model)) == settings.model_fingerprint


def _has_moved(catalogue: Catalogue, folder: Path) -> bool:
    """Most of the smaller side has a file of the same name and size on the other."""
    with catalogue.reading():
        known = {(Path(name).name, entry.stamp.size) for name, entry in catalogue.files().items()}
    found = {(Path(name).name, stamp.size) for name, stamp in list_folder(folder).images.items()}
    return not known or 2 * len(known & found) >= max(1, min(len(known), len(found)))


def adopt(index: Path, folder: Path | None, model: str | None, scales: int | None) -> None:
    """Checks that an existing index may be updated from this folder, which may have moved."""
    with closing(Catalogue(index)) as catalogue:
        with catalogue.reading():
            settings = catalogue.settings()
        require_match(index, settings, model, scales)
        former = folder_of(index, settings)
        if folder is None or former == folder:
            return
        if former and not (
            former.samefile(folder) if former.is_dir() else _has_moved(catalogue, folder)
        ):
            raise SketchtexError(
                f"The index in {index} belongs to {former}; give another --index, or pass "
                "--rebuild to replace it."
            )
        with catalogue.writing():
            catalogue.set_settings(placed(catalogue.settings(), index, folder))
