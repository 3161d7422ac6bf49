"""Folders of training images."""

from pathlib import Path

from sketchtex_rt import SketchtexError
from sketchtex_rt.index.folder import image_files

Labelled = list[tuple[Path, str, str]]  # path, class, item


def class_photos(folder: Path) -> Labelled:
    """A file's class is the folder that it lies in; its item is its path."""
    relative = [(path, path.relative_to(folder)) for path in image_files(folder)]
    return [(path, name.parent.as_posix(), name.as_posix()) for path, name in relative]


def paired(folder: Path) -> tuple[Labelled, Labelled]:
    """Photos and sketches: `sketch/NAME.png` and `sketch/NAME-2.png` depict `photo/NAME.jpg`.

    Subfolders are classes. With none, each photo is a class by itself.
    """
    photos = {}
    for path, label, name in class_photos(folder / "photo"):
        photos[name.removesuffix(path.suffix)] = (path, name if label == "." else label, name)
    sketches = []
    for path, _, name in class_photos(folder / "sketch"):
        stem = name.removesuffix(path.suffix)
        photo = photos.get(stem) or photos.get(stem.rpartition("-")[0])
        if photo is None:
            raise SketchtexError(f"{path} depicts no photo; name it after one in {folder}/photo.")
        sketches.append((path, *photo[1:]))
    return list(photos.values()), sketches
