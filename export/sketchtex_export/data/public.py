"""The public data sets that the shipped models learn from."""

import tarfile
from pathlib import Path

from sketchtex_export.data.examples import Collection, from_files
from sketchtex_export.data.generated import (
    LOOSE_MOTIFS,
    LOOSE_PIECES,
    doodle_collections,
    motif_collections,
    simple_shapes,
)
from sketchtex_export.data.tracing import traced
from sketchtex_export.data.user import class_photos, paired
from sketchtex_rt import SketchtexError
from sketchtex_rt.files import sha256_of
from sketchtex_rt.model.locate import cache_folder

# Which DTD classes show each generated motif (model-labelled).
MOTIF_CLASSES = {
    "blotches": ("blotchy", "stained"),
    "braid": ("braided",),
    "bubbles": ("bubbly",),
    "checks": ("chequered",),
    "cracks": ("cracked",),
    "crosshatch": ("crosshatched",),
    "crystals": ("crystalline",),
    "diamonds": ("meshed",),
    "dots": ("dotted", "polka-dotted", "perforated"),
    "fibres": ("fibrous", "matted"),
    "grain": ("stratified", "striped"),
    "grid": ("grid", "meshed", "waffled"),
    "honeycomb": ("honeycombed",),
    "knit": ("knitted",),
    "paisley": ("paisley",),
    "pebbles": ("bumpy",),
    "scales": ("scaly",),
    "speckles": ("flecked", "freckled", "sprinkled"),
    "spiral": ("spiralled", "swirly"),
    "stripes": ("banded", "lined", "striped", "grooved"),
    "swirls": ("swirly",),
    "veins": ("veined",),
    "weave": ("woven", "interlaced"),
    "web": ("cobwebbed",),
    "zigzag": ("zigzagged",),
}

# Sketchy classes and Quick, Draw! words that are, or are close to, a class of PACS or Flickr15k.
EVALUATED_OBJECTS = frozenset(
    "airplane,barn,beach,bicycle,bird,bridge,butterfly,cabin,castle,chicken,church,dog,duck,"
    "elephant,face,flamingo,flower,giraffe,guitar,horse,house,moon,mountain,owl,palm tree,"
    "parrot,penguin,sailboat,seagull,skyscraper,starfish,sun,swan,The Eiffel Tower,"
    "The Mona Lisa,tree,volcano,wading bird,yoga".split(",")
)
_STROKES = "sketches/strokes.ndjson.gz"
OPEN_SOURCES = (
    "motif textures",
    "motif sketches",
    "motifs drawn once",
    LOOSE_MOTIFS,
    LOOSE_PIECES,
    "doodle prints",
    "doodles",
)


def unpacked(archive: Path) -> Path:
    """The one folder that an archive holds, unpacked into the cache."""
    if not archive.is_file():
        raise SketchtexError(f"{archive} is missing; docs/training.md lists the data needed.")
    target = cache_folder() / "data" / sha256_of(archive)[:24]
    if not target.is_dir():
        draft = target.with_suffix(".part")
        with tarfile.open(archive) as file:
            file.extractall(draft, filter="data")
        draft.rename(target)
    return next(target.iterdir())


def open_collections(data: Path, seed: int) -> list[Collection]:
    """Generated here, or under CC BY."""
    doodles = doodle_collections(data / _STROKES, EVALUATED_OBJECTS, seed)
    return [*motif_collections(40, seed), *doodles]


def tiling_collections(data: Path, seed: int) -> list[Collection]:
    """Likewise: simple drawings, for a head that predicts their tilings."""
    return simple_shapes(data / _STROKES, EVALUATED_OBJECTS, seed)


def research_collections(data: Path, seed: int) -> list[Collection]:
    """DTD's training split and Sketchy, which are for research use."""
    photos = from_files("textures", False, class_photos(data / "textures/train"))
    small = class_photos(unpacked(data / "textures-72px.tar.gz") / "train")
    small_photos = from_files("small textures", False, small)
    objects, sketches = (
        [
            (path, label.replace("_", " "), item)
            for path, label, item in files
            if label.replace("_", " ") not in EVALUATED_OBJECTS
        ]
        for files in paired(unpacked(data / "sketchy.tar.gz"))
    )
    return [
        photos,
        traced(photos, seed),
        small_photos,
        traced(small_photos, seed),
        from_files("objects", False, objects),
        from_files("object sketches", True, sketches),
    ]
