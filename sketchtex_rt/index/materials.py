"""Which files are maps or resolutions of one material, going by their names.

Only words that end a name are taken for a map or a resolution, and all that comes before them
must be equal, folders included.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

_COLOUR = "albedo|base ?colou?r|diffuse"
_SURFACE = (
    "(?:normal|nor|norm|nrm) ?(?:open ?gl|o?gl|direct ?x|dx)|normals?|nrml?|roughness|rgh"
    "|metalness|displacement|disp|(?:mixed )?ao|ambient ?occlusion|occlusion|specular|glossiness"
    "|smoothness|opacity|emissive|translucency|curvature|orm"
)
# Also ordinary words, as in rusty_metal.jpg, so one of them alone proves nothing.
_DOUBTFUL_COLOUR = "colou?r|col|diff?"
_DOUBTFUL_SURFACE = (
    "metal|metallic|rough|gloss|bump|height|mask|alpha|arm|nor|norm|spec|cavity|emission|refl"
    "|reflection|transmission"
)
_MAP = re.compile(
    f"(?:^| )(?:(?P<colour>{_COLOUR})|(?P<surface>{_SURFACE})|(?P<preview>preview)"
    f"|(?P<doubtful_colour>{_DOUBTFUL_COLOUR})|(?P<doubtful_surface>{_DOUBTFUL_SURFACE}))"
    "(?: ?map|16)?$"
)
_THOUSANDS = "(?:[123468]|12|16)k"
_FORMAT = "jpe?g|png|tiff?|exr|tga"
_RESOLUTION = re.compile(
    rf"(?:^| )(?:{_THOUSANDS}|(\d{{3,5}})(?:px|x(\d{{3,5}}))?)(?: (?:{_FORMAT}))?$"
)
# Vendors ship each resolution in a folder of its own.
_FOLDER_RESOLUTION = re.compile(
    rf"(?:^|[-_. ]){_THOUSANDS}(?:[-_. ](?:{_FORMAT}|blend|gltf))?$", re.IGNORECASE
)
_SEPARATORS = re.compile(r"[-_. ]+")


class Named(NamedTuple):
    material: str  # the folders and the stem, without the map and the resolution
    map: str  # the group of _MAP that matched, if any
    subject: str  # the stem without the resolution
    has_resolution: bool

    @property
    def is_surface(self) -> bool:
        return self.map.endswith("surface")

    @property
    def family(self) -> int:
        """A short stand-in for `material`, by which to look up its files."""
        name = self.material.encode(errors="surrogatepass")
        return int.from_bytes(hashlib.blake2b(name, digest_size=6).digest())


@lru_cache(maxsize=256)
def _folders(folder: str) -> str:
    return "/".join(filter(None, (_FOLDER_RESOLUTION.sub("", part) for part in folder.split("/"))))


def _without_resolution(stem: str, side: int) -> str:
    if not (found := _RESOLUTION.search(stem)):
        return stem
    # A count of pixels must be the image's own and a round one, or IMG_1024 might join IMG_2048.
    pixels = max((int(number) for number in found.groups() if number), default=None)
    return stem[: found.start()] if pixels is None or (pixels == side and side % 128 == 0) else stem


def parse(name: str, side: int) -> Named:
    """`side` is the image's longer one."""
    folder, _, file = name.rpartition("/")
    stem = _SEPARATORS.sub(" ", (file.rpartition(".")[0] or file).lower()).strip()
    subject = rest = _without_resolution(stem, side)
    kind = ""
    if found := _MAP.search(subject):
        kind, rest = found.lastgroup or "", subject[: found.start()]
        if subject == stem:
            rest = _without_resolution(rest, side)
            subject = (rest + found[0]).strip()
    return Named(f"{_folders(folder)}/{rest}", kind, subject, subject != stem)


def materials(files: Mapping[int, Named]) -> Iterator[list[int]]:
    """The ids of each material that has several files."""
    by_material = defaultdict(list)
    for item_id, named in files.items():
        by_material[named.material].append(item_id)
    for ids in by_material.values():
        maps = {files[item_id].map for item_id in ids}
        if len(ids) == 1:
            continue
        if maps & {"colour", "surface"} or maps >= {"doubtful_colour", "doubtful_surface"}:
            yield ids
            continue
        by_subject = defaultdict(list)
        for item_id in ids:
            by_subject[files[item_id].subject].append(item_id)
        for same in by_subject.values():
            if len(same) > 1 and any(files[item_id].has_resolution for item_id in same):
                yield same
