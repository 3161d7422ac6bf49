"""Folders of training images."""

import logging
from pathlib import Path

from sketchtex_rt import SketchtexError
from sketchtex_rt.index.folder import image_files
from sketchtex_rt.study.names import depicted, stem_of
from sketchtex_rt.study.verdicts import rejected

Labelled = list[tuple[Path, str, str]]  # path, class, item


def class_photos(folder: Path) -> Labelled:
    """A file's class is the folder that it lies in; its item is its path."""
    relative = [(path, path.relative_to(folder)) for path in image_files(folder)]
    return [(path, name.parent.as_posix(), name.as_posix()) for path, name in relative]


def sketches_of(photos: Labelled, folder: Path, photo_folder: Path) -> Labelled:
    """`NAME.png` and `NAME-2.png` depict `NAME.jpg`. Those that a judge rejected are left out."""
    labels = {name: label for _, label, name in photos}
    stems, files = {stem_of(name): name for name in labels}, class_photos(folder)
    if unwanted := rejected(folder, [path for path, _, _ in files]):
        logging.getLogger("sketchtex").info("Sketches left out, as judged: %d.", len(unwanted))
    sketches = []
    for path, _, name in files:
        if (photo := depicted(name, stems)) is None:
            raise SketchtexError(
                f"{path} depicts no photo; name it after one in {photo_folder}, as NAME.png or "
                "NAME-2.png."
            )
        if path not in unwanted:
            sketches.append((path, labels[photo], photo))
    return sketches


def paired(folder: Path) -> tuple[Labelled, Labelled]:
    """The photos in `photo/`, and their sketches in `sketch/`.

    Subfolders are classes. With none, each photo is a class by itself.
    """
    photos = [
        (path, name if label == "." else label, name)
        for path, label, name in class_photos(folder / "photo")
    ]
    return photos, sketches_of(photos, folder / "sketch", folder / "photo")


def photos_and_sketches(folder: Path, drawn: Path | None = None) -> tuple[Labelled, Labelled]:
    """From any layout that users may bring. There may be no sketches."""
    if drawn is None and (folder / "photo").is_dir() and (folder / "sketch").is_dir():
        return paired(folder)
    if drawn and drawn.resolve().is_relative_to(folder.resolve()):
        raise SketchtexError(f"In {drawn} sketches would pass for photos; move it out of {folder}.")
    photos = class_photos(folder)
    return photos, sketches_of(photos, drawn, folder) if drawn else []
