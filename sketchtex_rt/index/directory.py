"""An index's directory: finding it, making it, and checking that it suits a request."""

import logging
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.files import flush_to_disk
from sketchtex_rt.index.catalogue import CATALOGUE, Catalogue, Settings, damaged
from sketchtex_rt.index.folder import Listing
from sketchtex_rt.index.segments import SEGMENTS
from sketchtex_rt.model.locate import DEFAULT_MODEL, locate, shipped_names
from sketchtex_rt.model.manifest import MANIFEST, Manifest, fingerprint, model_files
from sketchtex_rt.model.model import Model

HIDDEN_INDEX = ".sketchtex"
_MODEL = "model"
_LOCK = "sketchtex.lock"  # It also marks the directory as ours.

_log = logging.getLogger("sketchtex")


def find_index(place: Path) -> Path | None:
    """`place` is an index, or a folder with one inside."""
    return next((p for p in (place, place / HIDDEN_INDEX) if (p / CATALOGUE).is_file()), None)


@contextmanager
def writer_lock(index: Path) -> Iterator[None]:
    """Makes the directory if need be. The system frees the lock if its holder dies."""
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
        try:
            yield
        finally:
            lock.release()
    except OSError as error:
        raise SketchtexError(
            f"Cannot write the index in {index}: {error.strerror}; put it elsewhere with --index."
        ) from error


def create(index: Path, folder: Path, model: Model, model_name: str, scales: int) -> None:
    """Replaces whatever index is there with an empty one that has its own copy of the model."""
    graphs = {path.name: path.read_bytes() for path in model_files(model.folder)}
    for path in sorted(index.glob(f"{CATALOGUE}*")):
        path.unlink()
    for part in (index / SEGMENTS, index / _MODEL):
        if part.exists():
            shutil.rmtree(part)
        part.mkdir()
    for name, content in graphs.items():
        (index / _MODEL / name).write_bytes(content)
        flush_to_disk(index / _MODEL / name)
    flush_to_disk(index / _MODEL)
    settings = Settings("", "", model_name, fingerprint(index / _MODEL), scales)
    Catalogue(index, _placed(settings, index, folder)).close()
    flush_to_disk(index)


def _placed(settings: Settings, index: Path, folder: Path) -> Settings:
    relative = os.path.relpath(folder, index.resolve())
    return replace(settings, folder=str(folder), folder_from_index=relative)


def own_model(index: Path, settings: Settings, device: str) -> Model:
    if fingerprint(index / _MODEL) != settings.model_fingerprint:
        raise damaged(index, "its copy of the model has been altered")
    return Model(index.resolve() / _MODEL, device)


def folder_of(index: Path, settings: Settings) -> Path:
    """An index inside its folder moves with it; another is asked where the folder was first."""
    recorded = Path(settings.folder)
    beside = Path(os.path.normpath(index.resolve() / settings.folder_from_index))
    inside = set(Path(settings.folder_from_index).parts) == {".."} and index.name == HIDDEN_INDEX
    return beside if inside or (not recorded.is_dir() and beside.is_dir()) else recorded


def require_match(index: Path, settings: Settings, model: str | None, scales: int | None) -> None:
    """A shipped name matches whichever release of that model the index was built with."""
    if model is not None and not _is_same_model(model, settings):
        problem = f"the model {settings.model}, not {model}"
    elif scales not in (None, settings.scales):
        problem = f"--scales {settings.scales}, not {scales}"
    else:
        return
    command = ["sketchtex", "index", str(folder_of(index, settings)), "--index", str(index)]
    command += ["--model", model or settings.model, "--scales", str(scales or settings.scales)]
    raise SketchtexError(
        f"The index in {index} was built with {problem}; rebuild it with: "
        f"{shlex.join(command)} --rebuild"
    )


def _is_same_model(model: str, settings: Settings) -> bool:
    if model == settings.model and not Path(model).is_absolute():
        return True
    return fingerprint(locate(model)) == settings.model_fingerprint


def former_choices(index: Path) -> tuple[str, str, int]:
    """For a rebuild: the model's name, where to load it from, and the scales."""
    try:
        with closing(Catalogue(index)) as catalogue, catalogue.reading():
            settings = catalogue.settings()
    except SketchtexError:
        if not (index / CATALOGUE).exists():
            return DEFAULT_MODEL, DEFAULT_MODEL, 1
        name = Manifest.read(index / _MODEL).name
        return name, name if name in shipped_names() else str(index / _MODEL), 1
    name = settings.model
    available = name in shipped_names() or Path(name, MANIFEST).exists()
    return name, name if available else str(index / _MODEL), settings.scales


def _has_moved(catalogue: Catalogue, listing: Listing) -> bool:
    """Most of the smaller side has a file of the same name and size on the other."""
    known = {(Path(name).name, item.stamp.size) for name, item in catalogue.items().items()}
    found = {(Path(name).name, stamp.size) for name, stamp in listing.images.items()}
    return 2 * len(known & found) >= min(len(known), len(found))


def adopt(
    index: Path, folder: Path, listing: Listing, model: str | None, scales: int | None
) -> None:
    """Checks that an existing index may be updated from this folder, which may have moved."""
    with closing(Catalogue(index)) as catalogue:
        with catalogue.reading():
            settings = catalogue.settings()
            former = folder_of(index, settings)
            same = former.samefile(folder) if former.is_dir() else _has_moved(catalogue, listing)
        require_match(index, settings, model, scales)
        if not same:
            raise SketchtexError(
                f"The index in {index} belongs to {former}; give another --index, or pass "
                "--rebuild to replace it."
            )
        if (moved := _placed(settings, index, folder)) != settings:
            with catalogue.writing():
                catalogue.set_settings(moved)
