"""Finding the images in a folder."""

import os
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.image.decode import SUFFIXES

# Thumbnails and bins that file servers, Windows and zip files leave, besides dot files.
_CLUTTER = frozenset(("@eaDir", "#recycle", "#snapshot", "$RECYCLE.BIN", "__MACOSX"))


class Stamp(NamedTuple):
    """What changes when a file does."""

    size: int
    modified_ns: int


@dataclass
class Listing:
    """Names are relative to the folder, with forward slashes."""

    images: dict[str, Stamp] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)  # a file or folder, and why


def list_folder(folder: Path) -> Listing:
    """Each image once, under its own name in preference to a link's."""
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise SketchtexError(f"{folder} {problem}; give a folder of images.")
    root = folder.resolve()
    listing = Listing()
    seen: set[str] = set()
    direct, linked = deque([("", str(root))]), deque[tuple[str, str]]()

    def visit(name: str, real: str) -> None:
        if real in seen:
            return
        seen.add(real)
        if not os.path.isdir(real):  # noqa: PTH112
            status = os.stat(real)  # noqa: PTH116
            if os.path.isfile(real) and _is_image_name(name):  # noqa: PTH113
                listing.images[name] = Stamp(status.st_size, status.st_mtime_ns)
            return
        with os.scandir(real) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.startswith(".") or entry.name in _CLUTTER:
                    continue
                child = f"{name}/{entry.name}" if name else entry.name
                if entry.is_symlink():
                    target = os.path.realpath(entry.path)
                    if not root.is_relative_to(target):  # An ancestor holds far more than this.
                        linked.append((child, target))
                elif entry.is_dir() or _is_image_name(entry.name):
                    direct.append((child, entry.path))

    while direct or linked:
        name, real = (direct or linked).popleft()
        try:
            visit(name, real)
        except OSError as error:
            if not name:
                raise SketchtexError(f"Cannot list {folder}: {error.strerror}.") from error
            listing.unreadable[name] = (error.strerror or "it cannot be read").lower()
    listing.images = dict(sorted(listing.images.items()))
    return listing


def _is_image_name(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


def image_files(folder: Path) -> list[Path]:
    """For a folder that must hold some."""
    files = [folder / name for name in list_folder(folder).images]
    if not files:
        raise SketchtexError(f"{folder} holds no images; give a folder that does.")
    return files
