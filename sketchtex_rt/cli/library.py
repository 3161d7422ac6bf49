"""`sketchtex index`, and opening the index that another command names."""

import json
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.cli import inspection
from sketchtex_rt.cli.cluster import RayAddress, cluster_at, own_device
from sketchtex_rt.cli.console import AsJson, Device, ModelName, say, show
from sketchtex_rt.hits import shown_path
from sketchtex_rt.progress import progress_bar

if TYPE_CHECKING:
    from sketchtex_rt import Index
    from sketchtex_rt.index.update import Skipped

_SKIPPED_LINES = 50


def _say_skipped(skipped: Sequence["Skipped"]) -> None:
    for path, reason in skipped[:_SKIPPED_LINES]:
        say(f"Skipped {shown_path(path)}: {reason}.")
    if len(skipped) > _SKIPPED_LINES:
        say(f"Skipped {len(skipped) - _SKIPPED_LINES:,} more; `sketchtex info` lists them all.")


def build(folder: Path | None, place: Path | None = None, **options: Any) -> "Index":
    """With a progress bar, and a line for each skipped file."""
    from sketchtex_rt import Index

    with progress_bar("Indexing") as report:
        if folder:
            built = Index.build(folder, place, progress=report, **options)
        elif (built := Index.create(place, progress=report, **options)).folder:
            built.update(report)
    _say_skipped(built.last_update.skipped)
    if built.folder and len(built) == 0:
        raise SketchtexError(f"{built.folder} holds no image that could be read.")
    return built


def update_command(opened: "Index") -> str:
    from sketchtex_rt.index import directory

    return directory.update_command(opened.directory, opened.folder)


def open_or_build(place: Path, model: str | None, device: str) -> "Index":
    from sketchtex_rt import Index
    from sketchtex_rt.index.directory import find_index

    if place.is_dir() and find_index(place) is None:
        say(f"{place} has no index yet, so one is being made.")
        return build(place, model=model, device=device)
    opened = Index.open(place, model=model, device=device)
    if not opened.settings.complete:
        say(
            f"The index is unfinished, with {len(opened):,} images so far; to finish it, run: "
            f"{update_command(opened)}"
        )
    return opened


def _show_update(built: "Index", as_json: bool) -> None:
    update = built.last_update
    if as_json:
        skipped = [skipped.as_json() for skipped in update.skipped]
        facts = vars(update) | {"images": len(built), "skipped": skipped}
        print(json.dumps(facts), flush=True)
    else:
        on_ray = built.cluster and update.encoded >= built.cluster.fewest_files
        where = "Ray" if on_ray else built.model.device
        show(
            f"{len(built):,} images in {built.directory}: {update.encoded:,} encoded on "
            f"{where}, {update.removed:,} removed, {len(update.skipped):,} skipped.",
            flush=True,
        )


def _watch(opened: "Index", as_json: bool) -> None:
    updates, told = opened.watch(lambda done, total: report(done, total)), set["Skipped"]()
    say(f"Watching {opened.folder}; stop with Ctrl-C.")
    while True:
        with progress_bar("Indexing") as report:
            update = next(updates)
        _say_skipped([skipped for skipped in update.skipped if skipped not in told])
        told = set(update.skipped)
        _show_update(opened, as_json)


def index(
    folder: Annotated[
        Path | None,
        typer.Argument(help="The images, subfolders included; by default those of --index."),
    ] = None,
    place: Annotated[
        Path | None,
        typer.Option(
            "--index", metavar="DIR", help="Where to keep it; by default FOLDER/.sketchtex."
        ),
    ] = None,
    model: ModelName = None,
    device: Device = "auto",
    scales: Annotated[
        int | None,
        typer.Option(help="2 or 3 also stores smaller regions, to find a motif in a large print."),
    ] = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Encode every file again.")] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep running, and follow the folder's changes.")
    ] = False,
    ray: RayAddress = None,
    as_json: AsJson = False,
) -> None:
    """Index a folder of images, or bring its index up to date."""
    from sketchtex_rt import Index
    from sketchtex_rt.index.directory import require_index

    if folder is None and place:
        require_index(place)
    options: dict[str, Any] = {
        "model": model,
        "device": own_device(ray, device),
        "scales": scales,
        "rebuild": rebuild,
    }
    # A service manager stops us this way, and what has been encoded should be committed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with cluster_at(ray, device, watch) as cluster:
        if watch:
            with suppress(KeyboardInterrupt):
                _watch(Index.create(place, folder=folder, cluster=cluster, **options), as_json)
        else:
            _show_update(build(folder, place, cluster=cluster, **options), as_json)


def register(app: typer.Typer) -> None:
    app.command()(index)
    inspection.register(app)
