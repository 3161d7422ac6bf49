"""Images by the names that tables and sketches give them."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.index.folder import image_files


def image_names(folder: Path) -> list[str]:
    """Paths within the folder, with forward slashes. They must be fit to write in a table."""
    names = [path.relative_to(folder).as_posix() for path in image_files(folder)]
    for name in names:
        if name.encode(errors="replace").decode() != name:
            raise SketchtexError(f"The name of {folder / name} is not UTF-8 text; rename the file.")
    return names


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]


def folded(name: str) -> str:
    """The same for names that differ only in case, or in how their accents are stored."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


def stem_of(name: str) -> str:
    """With its folders."""
    return name.removesuffix(PurePosixPath(name).suffix)


def by_stem(names: Iterable[str], folder: Path) -> dict[str, str]:
    """A sketch is named after its image's stem, so no two may share one."""
    found: dict[str, str] = {}
    for name in names:
        if (other := found.setdefault(stem_of(name), name)) != name:
            raise SketchtexError(
                f"{folder} has both {other} and {name}, whose sketches would share a name; "
                "rename one."
            )
    return found


def depicted(sketch: str, photos: dict[str, str]) -> str | None:
    """`NAME.png` and `NAME-2.png` depict `NAME.jpg`. `photos` maps stems to names."""
    stem = stem_of(sketch)
    return photos.get(stem) or photos.get(re.sub(r"-\d+$", "", stem))


class Names:
    """Finds an image by its path, its file name, or either without its suffix, in any case."""

    def __init__(self, images: Iterable[str]) -> None:
        self._images = set(images)
        self._matches: dict[str, set[str]] = {}
        for image in self._images:
            path = PurePosixPath(folded(image))
            for alias in (str(path), stem_of(str(path)), path.name, path.stem):
                self._matches.setdefault(alias, set()).add(image)

    def find(self, name: str, where: str) -> str:
        if name in self._images:
            return name
        found = self._matches.get(folded(name.replace("\\", "/")), set())
        if len(found) != 1:
            problem = (
                "names several images; give its path" if found else "is no image of the folder"
            )
            raise SketchtexError(f"{where}: '{name}' {problem}.")
        return next(iter(found))
