"""`sketchtex index`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sketchtex_rt.cli.console import AsJson, Device, ModelName, say, show
from sketchtex_rt.hits import shown_path
from sketchtex_rt.progress import progress_bar

if TYPE_CHECKING:
    from sketchtex_rt import Index


def build(folder: Path, place: Path | None = None, **options: Any) -> "Index":
    """With a progress bar, and a line for each skipped file."""
    from sketchtex_rt import Index, SketchtexError

    with progress_bar("Indexing") as report:
        built = Index.build(folder, place, progress=report, **options)
    for path, reason in built.last_update.skipped:
        say(f"Skipped {shown_path(path)}: {reason}.")
    if len(built) == 0:
        raise SketchtexError(f"None of the images in {folder} could be read.")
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


def index(
    folder: Annotated[Path, typer.Argument(help="The images, subfolders included.")],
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
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Start again from nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Index a folder of images, or bring its index up to date."""
    built = build(folder, place, model=model, device=device, scales=scales, rebuild=rebuild)
    update = built.last_update
    if as_json:
        skipped = [{"path": shown_path(path), "reason": reason} for path, reason in update.skipped]
        print(json.dumps(vars(update) | {"skipped": skipped}))
    else:
        show(
            f"{update.images:,} images in {built.directory}: {update.encoded:,} encoded on "
            f"{built.model.device}, {update.removed:,} removed, {len(update.skipped):,} skipped."
        )


def register(app: typer.Typer) -> None:
    app.command()(index)
