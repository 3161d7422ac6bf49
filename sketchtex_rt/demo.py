"""A small generated library, and sketches to search it with."""

from pathlib import Path

import numpy as np

from sketchtex_rt._core import SketchtexError
from sketchtex_rt.synthetic import render
from sketchtex_rt.synthetic.motifs import MOTIFS

_EACH = 8
# A motif, and whether it is drawn only once.
_SKETCHES = (
    ("zigzag", False),
    ("web", False),
    ("scales", False),
    ("flowers", True),
    ("honeycomb", True),
)
_MARKER = ".sketchtex-demo"


def make_demo(folder: Path) -> tuple[Path, list[Path]]:
    """Writes the gallery and the sketches, and returns their paths."""
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise SketchtexError(f"{folder} holds other files; give the demo a new folder with -o.")
    rng = np.random.default_rng(2027)
    (folder / "sketches").mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    sketches = [folder / "sketches" / f"{name}.png" for name, _ in _SKETCHES]
    for path, (name, once) in zip(sketches, _SKETCHES, strict=True):
        figure = MOTIFS[name](rng)
        (render.sketch_of(figure, rng, once) if once else render.sketch(figure.marks, rng)).save(
            path
        )
    for name, motif in MOTIFS.items():
        (folder / "gallery" / name).mkdir(parents=True, exist_ok=True)
        for number in range(_EACH):
            path = folder / "gallery" / name / f"{name}-{number}.jpg"
            render.texture(motif(rng), rng).save(path, quality=90)
    return folder / "gallery", sketches
