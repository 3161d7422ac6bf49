"""Results on stdout; messages and errors on stderr."""

import io
import logging
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchtex_rt._core import SketchtexError

if TYPE_CHECKING:
    from PIL import Image

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Device = Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="Where to run.")]
Library = Annotated[
    Path | None,
    typer.Option("--in", metavar="FOLDER|INDEX", help="By default, the index in this folder."),
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME|DIR",
        help="default, open, large, alexnet, pseudo-sketch, or a folder.",
    ),
]


def new_app(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def run(app: typer.Typer) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # A file's name keeps its own bytes.
    warnings.filterwarnings("ignore", module="PIL")  # A file that it cannot read is named by us.
    log = logging.getLogger("sketchtex")
    log.setLevel(logging.INFO)
    log.addHandler(logging.StreamHandler())
    try:
        app()
    except SketchtexError as error:
        sys.exit(printable(str(error)))
    except OSError as error:
        sys.exit(printable(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}."))


def library_at(place: Path | None) -> Path:
    from sketchtex_rt.index.directory import find_index

    if place is None and find_index(Path()) is None:
        raise SketchtexError("There is no index here; name a folder or an index with --in.")
    return place or Path()


def printable(text: str) -> str:
    """Escapes what a terminal would take for a command."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show(line: str, flush: bool = False) -> None:
    """Through a pipe, names stay as they are, so that they open."""
    print(printable(line) if sys.stdout.isatty() else line, flush=flush)


def check_picture_path(path: Path, kept: Iterable[Path]) -> None:
    """It must be writable, and none of the `kept` files."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise SketchtexError(f"Cannot write a picture to {path}; end its name in .png or .jpg.")
    if not path.parent.is_dir():
        raise SketchtexError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and any(other.exists() and path.samefile(other) for other in kept):
        raise SketchtexError(f"{path} is a query or an indexed image; write to another name.")


def save_picture(picture: "Image.Image", path: Path) -> None:
    picture.save(path, compress_level=3, quality=90)
    say(f"Wrote {path}.")
