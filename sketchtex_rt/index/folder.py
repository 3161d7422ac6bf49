"""Finding the images in a folder."""

import os
import re
import stat
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.image.formats import SIGNATURE, SUFFIXES, UNREAD_SUFFIXES

# Thumbnails and bins that file servers, Windows and zip files leave, besides dot files.
_CLUTTER = frozenset(
    (
        "@eaDir",
        "#recycle",
        "#snapshot",
        "$RECYCLE.BIN",
        "System Volume Information",
        "lost+found",
        "__MACOSX",
    )
)
_SUFFIX = re.compile(r"\.[a-z][a-z0-9]*~?")
_WORTH_A_LOOK = SUFFIXES | UNREAD_SUFFIXES | {""}


class Stamp(NamedTuple):
    """What changes when a file does."""

    size: int
    modified_ns: int
    # Catches a file replaced by one of the same size and date, as archives hold many of.
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        # Windows shares date some files 1601, which SQLite's 64 bits do not reach.
        return cls(status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns % 2**63)


class FolderStamp(NamedTuple):
    inode: int  # with its device, if that is not the root's
    modified_ns: int


@dataclass
class Listing:
    """Names are relative to the folder, with forward slashes."""

    images: dict[str, Stamp] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)  # a file or folder, and why
    folders: dict[str, FolderStamp] = field(default_factory=dict)  # the root is ""
    empty: list[str] = field(default_factory=list)  # folders with nothing at all in them


def entries_of(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted(entries, key=lambda entry: entry.name)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def suffix_of(name: str) -> str:
    """Empty for a name such as `download`, or `photo.jpg?w=800`."""
    suffix = name[name.rfind(".") :].lower()
    return suffix if suffix in SUFFIXES or _SUFFIX.fullmatch(suffix) else ""


def _starts_like_image(path: str) -> bool:
    with open(path, "rb") as file:  # noqa: PTH123
        return bool(SIGNATURE.match(file.read(16)))


def require_folder(folder: Path) -> None:
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise SketchtexError(f"{folder} {problem}; give a folder of images.")


def list_folder(folder: Path) -> Listing:
    """Each image once, under its own name in preference to a link's."""
    require_folder(folder)
    root = folder.resolve()
    listing, device = Listing(), root.stat().st_dev
    seen: set[str] = set()
    direct, linked = deque([("", str(root))]), deque[tuple[str, str]]()

    def visit(name: str, real: str) -> None:
        if real in seen:
            return
        seen.add(real)
        status = os.stat(real)  # noqa: PTH116
        if not stat.S_ISDIR(status.st_mode):
            suffix = suffix_of(name)
            if suffix in UNREAD_SUFFIXES:
                listing.unreadable[name] = f"{suffix} files are not read"
            elif stat.S_ISREG(status.st_mode) and (
                suffix in SUFFIXES if suffix else _starts_like_image(real)
            ):
                listing.images[name] = Stamp.of(status)
            return
        if not (entries := entries_of(real)):
            listing.empty.append(name)
        inode = (status.st_ino + (status.st_dev - device << 40)) % 2**63
        listing.folders[name] = FolderStamp(inode, Stamp.of(status).modified_ns)
        for entry in entries:
            if is_clutter(entry.name):
                continue
            child = f"{name}/{entry.name}" if name else entry.name
            if entry.is_symlink():
                target = os.path.realpath(entry.path)
                if not root.is_relative_to(target):  # An ancestor holds far more than this.
                    linked.append((child, target))
            elif suffix_of(entry.name) in _WORTH_A_LOOK or entry.is_dir():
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


def image_files(folder: Path) -> list[Path]:
    """For a folder that must hold some."""
    files = [folder / name for name in list_folder(folder).images]
    if not files:
        raise SketchtexError(f"{folder} holds no images; give a folder that does.")
    return files
